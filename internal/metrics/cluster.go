package metrics

import "github.com/weir-shaper/weir/internal/control"

func (p *page) addCluster(cluster *control.Cluster) {
	if cluster == nil {
		return
	}
	var l labels
	p.gauge(l, "weir_cluster_connected", truth(cluster.Connected), "1 if the latest renewal of the leases worked, else 0.")
	const renewals, renewalsHelp = "weir_cluster_renewals_total", "Attempts to renew the leases, by result."
	p.counter(l.with("result", "renewed"), renewals, float64(cluster.Renewals), renewalsHelp)
	p.counter(l.with("result", "failed"), renewals, float64(cluster.Failures), renewalsHelp)
	for _, share := range cluster.Shares {
		l := l.with("direction", share.Direction).with("class", share.Class)
		p.gauge(l, "weir_cluster_limit_bytes_per_second", share.LimitBPS/bitsPerByte, "The lowest cluster_rate among the gateways.")
		p.gauge(l, "weir_cluster_share_bytes_per_second", share.ShareBPS/bitsPerByte, "What this gateway may send.")
		p.gauge(l, "weir_cluster_demand_bytes_per_second", share.DemandBPS/bitsPerByte, "What this gateway asks for.")
		p.gauge(l, "weir_cluster_gateways", float64(share.Gateways), "Gateways that held a lease when Redis last answered.")
		p.gauge(l, "weir_cluster_on_fallback", truth(share.OnFallback), "1 while the lease has run out, else 0.")
	}
}
