package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/weir-shaper/weir/shaper"
)

// Cluster says where gateways meet, and what they share.
type Cluster struct {
	Server   RedisURL
	Name     string
	Gateways int // as many as are expected
	Limits   []ClusterLimit
}

// ClusterLimit is the cluster_rate of one class in one direction.
type ClusterLimit struct {
	Class     string
	Direction string // upload or download
	Rate      shaper.Rate
}

// RedisURL is a valid URL of a server. It prints without user and password.
type RedisURL struct {
	shown string
	// whole is a pointer, which fmt does not follow inside a struct.
	whole *string
}

// ParseRedisURL checks a URL. Its errors repeat no part of the text.
func ParseRedisURL(text string) (RedisURL, error) {
	parsed, err := url.Parse(text)
	if err == nil {
		_, err = redis.ParseURL(text)
	}
	// A password with a bare / ? or # is taken for host and path, and leaves its @ after them.
	if err != nil || parsed.Opaque != "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") ||
		parsed.Scheme != "unix" && parsed.Hostname() == "" {
		return RedisURL{}, errors.New(`is not a Redis URL (and is not shown, as it may hold a password); write "redis://:PASSWORD@HOST:6379/0", the same with rediss:// for TLS, or "unix:///PATH", and percent-encode signs in the password`)
	}
	shown := url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}
	return RedisURL{shown.String(), &text}, nil
}

func (u RedisURL) String() string { return u.shown }

// WithPassword returns the URL as it was written.
func (u RedisURL) WithPassword() string { return *u.whole }

var passwordSigns = regexp.MustCompile(`(?i)(redis|rediss|unix):|://.*@|^\W*(cluster\W+)?(url|password)\b`)

func mayHoldPassword(text string) bool { return passwordSigns.MatchString(text) }

// clusterSettings is the [cluster] table as written.
type clusterSettings struct {
	position
	given    bool
	server   located[RedisURL]
	name     located[string]
	gateways located[int]
}

type clusterRateSetting struct {
	directed[shaper.Rate]
	// fallback is set by resolveCluster.
	fallback [directionCount]shaper.Rate
}

var clusterSection = section[clusterSettings]{example: "[cluster], with url, name and gateways on the lines below", fields: []field[clusterSettings]{
	{
		Key{"url", "", "URL", "The Redis or Valkey server: redis://, rediss:// or unix://. Required."},
		(*clusterSettings).readURL,
	},
	{
		Key{"name", "", "TEXT", "Gateways with the same name share their limits. Required."},
		func(c *clusterSettings, v *value) error { return c.name.read(v, parseName) },
	},
	{
		Key{"gateways", "", "NUMBER", "How many are expected. Without Redis, each keeps to cluster_rate divided by this. Required."},
		func(c *clusterSettings, v *value) error { return c.gateways.read(v, parseGateways) },
	},
}}

// readURL does without readOne, whose errors quote the text.
func (c *clusterSettings) readURL(v *value) (err error) {
	if *c.server.at(v), err = ParseRedisURL(strings.TrimSpace(v.text)); err != nil {
		return v.errorf("url %v", err)
	}
	return nil
}

func parseGateways(text string) (int, error) {
	count, ok := parseWhole(text, math.MaxUint16)
	if !ok || count == 0 {
		return 0, fmt.Errorf("is not a number of gateways; use a whole number from 1 to %d", math.MaxUint16)
	}
	return int(count), nil
}

func (s *settings) readCluster(v *value) error {
	c := &s.cluster
	c.position, c.given = v.position, true
	switch err := clusterSection.read(c, v); {
	case err != nil:
		return err
	case !c.server.given:
		return c.errorf(`[cluster] has no url; add one, such as url = "redis://192.0.2.1:6379"`)
	case !c.name.given:
		return c.errorf(`[cluster] has no name; add the same one on each gateway, such as name = "edge"`)
	case !c.gateways.given:
		return c.errorf(`[cluster] does not say how many gateways share a limit; add that, such as gateways = 3`)
	}
	return nil
}

func (c *classSettings) readClusterRate(v *value) error {
	return c.clusterRate.read(v, func(text string) (shaper.Rate, error) {
		parsed, err := parseRate(text)
		if err == nil && (parsed.percent != nil || parsed.rate.InPackets()) {
			err = fmt.Errorf("is not in bits or bytes a second, as a sum over several links must be; write it like %s", rateExamples)
		}
		return parsed.rate, err
	})
}

// resolveCluster also gives each class its fallback share. It returns nil without a [cluster].
func (s *settings) resolveCluster() (*Cluster, error) {
	c := &s.cluster
	cluster := &Cluster{Server: c.server.value, Name: c.name.value, Gateways: c.gateways.value}
	for i := range s.classes {
		class := &s.classes[i]
		if class.clusterRate.written == nil {
			continue
		}
		if !c.given {
			return nil, class.clusterRate.written.errorf("cluster_rate needs a place for the gateways to meet; add a [cluster] table with url, name and gateways")
		}
		for d := range directionCount {
			if !s.rates[d].given || !class.directions.has(d) {
				continue
			}
			if err := cluster.addLimit(class, d); err != nil {
				return nil, err
			}
		}
	}
	if !c.given {
		cluster = nil
	}
	return cluster, nil
}

func (c *Cluster) addLimit(class *classSettings, d direction) error {
	const leastShare = 1000 // bits a second; an idle gateway holds a small part of this
	rate, err := class.clusterRate.in(d)
	if err != nil {
		return err
	}
	share := rate.value.PerSecond() / float64(c.Gateways)
	if share < leastShare {
		return rate.errorf("cluster_rate leaves each of %d gateways less than %s; raise it", c.Gateways, formatBits(leastShare))
	}
	class.clusterRate.fallback[d] = shaper.BitsPerSecond(math.Floor(share))
	c.Limits = append(c.Limits, ClusterLimit{class.name.value, d.String(), rate.value})
	return nil
}

func (c *Cluster) describe(text *strings.Builder) {
	if c == nil {
		return
	}
	fmt.Fprintf(text, "cluster    %s, %d gateways, at %s\n", c.Name, c.Gateways, c.Server)
	for _, limit := range c.Limits {
		fmt.Fprintf(text, "           class %s: %s of %s over all gateways\n", limit.Class, FormatRate(limit.Rate), limit.Direction)
	}
	if len(c.Limits) == 0 {
		text.WriteString("           unused: no class has a cluster_rate\n")
	}
}
