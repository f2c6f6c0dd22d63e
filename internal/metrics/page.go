package metrics

import (
	"bytes"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/weir-shaper/weir/internal/control"
)

// processLifetime is how long the process_… metrics are reused: reading them
// from /proc makes more garbage than all the rest.
const processLifetime = 2 * time.Second

// page is the answer to a scrape. It overwrites its samples in place, where a
// prometheus.Collector would allocate each anew, and so bring on the garbage
// collector's pauses, which disturb pacing.
type page struct {
	status  func() control.Status
	process *prometheus.Registry

	mu              sync.Mutex
	families        []*dto.MetricFamily
	byName          map[string]*dto.MetricFamily
	processFamilies []*dto.MetricFamily
	processRead     time.Time
}

func newPage(status func() control.Status) *page {
	p := &page{status: status, process: prometheus.NewRegistry(), byName: map[string]*dto.MetricFamily{}}
	p.process.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return p
}

func (p *page) write(text *bytes.Buffer) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.processRead) > processLifetime {
		if p.processFamilies, err = p.process.Gather(); err != nil {
			return err
		}
		p.processRead = time.Now()
	}
	p.fill(p.status())
	for _, family := range slices.Concat(p.families, p.processFamilies) {
		if len(family.Metric) == 0 {
			continue
		}
		if _, err := expfmt.MetricFamilyToText(text, family); err != nil {
			return err
		}
	}
	return nil
}

func (p *page) fill(status control.Status) {
	for _, family := range p.families {
		family.Metric = family.Metric[:0]
	}
	p.addDaemon(status)
}

// labels are a sample's labels. Unused ones have no name. All samples of a
// metric have the same names.
type labels [3]struct{ name, value string }

func (l labels) with(name, value string) labels {
	free := 0
	for l[free].name != "" {
		free++
	}
	l[free].name, l[free].value = name, value
	return l
}

func (p *page) counter(l labels, name string, value float64, help string) {
	*p.sample(dto.MetricType_COUNTER, l, name, help).Counter.Value = value
}

func (p *page) gauge(l labels, name string, value float64, help string) {
	*p.sample(dto.MetricType_GAUGE, l, name, help).Gauge.Value = value
}

func (p *page) histogram(l labels, name string, times *control.Histogram, help string) {
	histogram := p.sample(dto.MetricType_HISTOGRAM, l, name, help).Histogram
	var total uint64
	for i, count := range times.Counts {
		total += uint64(count)
		*histogram.Bucket[i].CumulativeCount = total
	}
	*histogram.SampleCount, *histogram.SampleSum = total, times.SumSeconds
}

// sample adds a sample to a metric, in the memory of an earlier scrape if there is any.
func (p *page) sample(kind dto.MetricType, l labels, name, help string) *dto.Metric {
	family := p.byName[name]
	if family == nil {
		family = &dto.MetricFamily{Name: new(name), Help: new(help), Type: new(kind)}
		p.byName[name], p.families = family, append(p.families, family)
	}
	next := len(family.Metric)
	family.Metric = slices.Grow(family.Metric, 1)[:next+1]
	if family.Metric[next] == nil {
		family.Metric[next] = newSample(kind, l)
	}
	for i, label := range family.Metric[next].Label {
		*label.Value = l[i].value
	}
	return family.Metric[next]
}

func newSample(kind dto.MetricType, l labels) *dto.Metric {
	sample := new(dto.Metric)
	for _, label := range l {
		if label.name != "" {
			sample.Label = append(sample.Label, &dto.LabelPair{Name: new(label.name), Value: new(string)})
		}
	}
	switch kind {
	case dto.MetricType_COUNTER:
		sample.Counter = &dto.Counter{Value: new(float64)}
	case dto.MetricType_GAUGE:
		sample.Gauge = &dto.Gauge{Value: new(float64)}
	default:
		sample.Histogram = newHistogram()
	}
	return sample
}

// newHistogram has the bounds of a [control.Histogram].
func newHistogram() *dto.Histogram {
	buckets := make([]*dto.Bucket, len(control.Histogram{}.Counts))
	for i := range buckets {
		buckets[i] = &dto.Bucket{UpperBound: new(seconds(1 << i)), CumulativeCount: new(uint64)}
	}
	*buckets[len(buckets)-1].UpperBound = math.Inf(1)
	return &dto.Histogram{Bucket: buckets, SampleCount: new(uint64), SampleSum: new(float64)}
}

func seconds(microseconds int64) float64 { return float64(microseconds) / 1e6 }
