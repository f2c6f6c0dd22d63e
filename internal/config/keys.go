package config

import (
	"net/netip"
	"time"

	"github.com/weir-shaper/weir/classify"
	"github.com/weir-shaper/weir/shaper"
)

// Sections describes every key of the file. The top level comes first.
func Sections() []Section {
	return []Section{
		{"above the first [[class]] or [cluster] header", topSection.keys()},
		{"under a [[class]] header", classSection.keys()},
		{"into a rule: match = [{ ... }]", ruleSection.keys()},
		{"into per_host = { ... } of a class", perHostSection.keys()},
		{"into police = { ... } of a class", policeSection.keys()},
		{"into overhead = { ... }", overheadSection.keys()},
		{"into upload = { ... } or download = { ... }", movingSection.keys()},
		{"under the [cluster] header", clusterSection.keys()},
	}
}

// settings is the top level as written.
type settings struct {
	position
	attachTo located[string]
	routes   located[[]netip.Prefix]
	exempt   located[[]netip.Prefix]
	rates    [directionCount]located[shaper.Rate]
	overhead located[shaper.Overhead]
	clsact   bool
	economy  bool
	builtin  bool
	metrics  string
	moving   movingSettings
	cluster  clusterSettings
	classes  []classSettings
}

var topSection = section[settings]{fields: []field[settings]{
	{
		Key{"interface", "interface", "NAME", "Shape all that crosses this interface, such as eth0."},
		func(s *settings, v *value) error { return s.attachTo.read(v, parseInterface) },
	},
	{
		Key{"upload", "upload", "RATE", "Rate of the link for traffic that leaves, such as 20mbit, or 2mbit-30mbit if it moves."},
		func(s *settings, v *value) error { return s.readLinkRate(upload, v) },
	},
	{
		Key{"download", "download", "RATE", "Rate of the link for traffic that arrives on the interface, such as 100mbit, or 10mbit-200mbit if it moves."},
		func(s *settings, v *value) error { return s.readLinkRate(download, v) },
	},
	{
		Key{"reflectors", "reflector", "ADDRESS", "A host to ping, by whose delay a moving rate is found. There may be several."},
		(*settings).readReflectors,
	},
	{
		Key{"overhead", "overhead", "PRESET", "What the link adds to each packet: ethernet (the default with an interface), none, docsis, pppoe-ethernet, pppoe-ptm, bridged-ptm, pppoe-llcsnap, pppoe-vcmux or conservative."},
		(*settings).readOverhead,
	},
	{
		Key{"exempt", "exempt", "PREFIX", "A remote prefix that passes unshaped, or lan for the interface's own. There may be several."},
		func(s *settings, v *value) error { return readEach(s.exempt.at(v), v, parseExemption) },
	},
	{
		Key{"routes", "route", "PREFIX", "Instead of an interface: shape upload to this IPv4 or IPv6 address or prefix. There may be several."},
		func(s *settings, v *value) error { return readEach(s.routes.at(v), v, parsePrefix) },
	},
	{
		Key{"hooks", "hooks", "KIND", "auto (the default) attaches with tcx where the kernel has it; clsact always uses tc filters."},
		func(s *settings, v *value) error { return readOne(&s.clsact, v, clsactNames.parse) },
	},
	{
		Key{"pacing", "pacing", "MODE", "precise (the default) spins briefly before a departure; economy never spins."},
		func(s *settings, v *value) error { return readOne(&s.economy, v, economyNames.parse) },
	},
	{
		Key{"metrics", "metrics", "ADDRESS", "Serve Prometheus metrics at this address and port, such as 127.0.0.1:9477. Off by default."},
		func(s *settings, v *value) error { return readOne(&s.metrics, v, parseListenAddress) },
	},
	{
		Key{"builtin", "builtin", "BOOL", "true (the default) adds the classes voice, video, background and default; false adds only default."},
		func(s *settings, v *value) error { return readOne(&s.builtin, v, truthNames.parse) },
	},
	{
		Key{"cluster", "", "TABLE", "Where the gateways that share a cluster_rate meet."},
		(*settings).readCluster,
	},
	{
		Key{"class", "", "TABLES", "The classes, each under a [[class]] header. The first that matches a packet takes it."},
		(*settings).readClasses,
	},
}}

// classSettings is a class as written.
type classSettings struct {
	position
	name       located[string]
	rate       directed[rateOrShare]
	bucket     directed[sizeOrTime]
	overflow   located[shaper.Overflow]
	priority   int
	directions directionSet
	rules      []classify.Rule

	ceil                 directed[rateOrShare]
	burst                located[sizeOrTime]
	prefill              located[time.Duration]
	countPayload         bool
	queue                located[queueKind]
	minBucket, maxBucket located[shaper.Size]
	perHost              *perHostSettings
	police               *policeSettings
	setDSCP              located[uint8]
	clusterRate          clusterRateSetting
}

var classSection = section[classSettings]{example: "[[class]], with its keys on the lines below", fields: []field[classSettings]{
	{
		Key{"name", "", "TEXT", "What the class is called in the status. Required."},
		func(c *classSettings, v *value) error { return c.name.read(v, parseName) },
	},
	{
		Key{"rate", "", "RATE", "The leak rate, reserved for this class: 2mbit, 100pps, or 10% of the link. Required."},
		func(c *classSettings, v *value) error { return c.rate.read(v, parseRate) },
	},
	{
		Key{"bucket", "", "SIZE", "How much may wait: 64kB, 20packets, or 40ms at the rate. The default is 50ms, from two full packets to 32MB; more with queue, per_host, prefill or burst."},
		func(c *classSettings, v *value) error { return c.bucket.read(v, parseSize) },
	},
	{
		Key{"min_bucket", "", "SIZE", "The least that the bucket holds, for one that is a time and so follows the rate."},
		func(c *classSettings, v *value) error { return c.minBucket.read(v, parseFixedSize) },
	},
	{
		Key{"max_bucket", "", "SIZE", "The most that such a bucket holds."},
		func(c *classSettings, v *value) error { return c.maxBucket.read(v, parseFixedSize) },
	},
	{
		Key{"overflow", "", "POLICY", "What a full bucket gives up: drop-newest (the default), drop-oldest, or drop-frame for whole video frames."},
		func(c *classSettings, v *value) error { return c.overflow.read(v, overflowNames.parse) },
	},
	{
		Key{"priority", "", "NUMBER", "Order among classes that are due together, from 0 (first) to 7. The default is 4."},
		func(c *classSettings, v *value) error { return readOne(&c.priority, v, parsePriority) },
	},
	{
		Key{"direction", "", "DIRECTION", "Where the class has a bucket: both (the default), upload or download."},
		func(c *classSettings, v *value) error { return readOne(&c.directions, v, directionNames.parse) },
	},
	{
		Key{"ceil", "", "RATE", "The most that the class may reach by borrowing what others leave idle. The default is its rate."},
		func(c *classSettings, v *value) error { return c.ceil.read(v, parseRate) },
	},
	{
		Key{"burst", "", "SIZE", "Credit that the class may save while idle, and spend at link speed. The default is 0."},
		func(c *classSettings, v *value) error { return c.burst.read(v, orZero(parseSize)) },
	},
	{
		Key{"count", "", "WHAT", "What rate and ceil count: ip (the default) or udp-payload."},
		func(c *classSettings, v *value) error { return readOne(&c.countPayload, v, payloadNames.parse) },
	},
	{
		Key{"prefill", "", "TIME", "How long the first packet waits in an idle bucket. The default is 0."},
		func(c *classSettings, v *value) error { return c.prefill.read(v, orZero(parseTime)) },
	},
	{
		Key{"queue", "", "KIND", "fifo (the default); fair: even shares for hosts and their flows, with delay control; or calls: established flows before the newest."},
		func(c *classSettings, v *value) error { return c.queue.read(v, queueNames.parse) },
	},
	{
		Key{"per_host", "", "TABLE", "A leaky bucket for each address."},
		(*classSettings).readPerHost,
	},
	{
		Key{"police", "", "TABLE", "A limit that drops before the bucket, and never delays."},
		(*classSettings).readPolice,
	},
	{
		Key{"cluster_rate", "", "RATE", "A limit on this class summed over all gateways of the cluster."},
		(*classSettings).readClusterRate,
	},
	{
		Key{"set_dscp", "", "MARK", "The mark that packets leave with. By default they keep theirs."},
		func(c *classSettings, v *value) error { return c.setDSCP.read(v, parseDSCP) },
	},
	{
		Key{"match", "", "RULES", "Rules, any of which selects the class. Without it, the class takes all other traffic."},
		(*classSettings).readRules,
	},
}}

var ruleSection = section[classify.Rule]{example: `match = [{ proto = "udp", port = 5060 }]`, fields: []field[classify.Rule]{
	{
		Key{"proto", "", "PROTOCOL", "tcp, udp, icmp (of both families), or a protocol number."},
		func(r *classify.Rule, v *value) error { return readGroups(&r.Protocols, v, parseProtocol) },
	},
	{
		Key{"local", "", "PREFIX", "Address or prefix on this side: the source of an upload, the destination of a download."},
		func(r *classify.Rule, v *value) error { return readEach(&r.Local, v, parsePrefix) },
	},
	{
		Key{"remote", "", "PREFIX", "Address or prefix on the far side: the destination of an upload, the source of a download."},
		func(r *classify.Rule, v *value) error { return readEach(&r.Remote, v, parsePrefix) },
	},
	{
		Key{"local_port", "", "RANGE", "Port on this side: 5060, or a range such as 10000-20000."},
		func(r *classify.Rule, v *value) error { return readEach(&r.LocalPorts, v, parseRange) },
	},
	{
		Key{"remote_port", "", "RANGE", "Port or range of ports on the far side."},
		func(r *classify.Rule, v *value) error { return readEach(&r.RemotePorts, v, parseRange) },
	},
	{
		Key{"port", "", "RANGE", "Port or range of ports on either side."},
		func(r *classify.Rule, v *value) error { return readEach(&r.Ports, v, parseRange) },
	},
	{
		Key{"dscp", "", "MARK", "The packet's mark: EF, VA, LE, AF11 to AF43, CS0 to CS7, or 0 to 63."},
		func(r *classify.Rule, v *value) error { return readEach(&r.DSCPs, v, parseDSCP) },
	},
	{
		Key{"upload_dscp", "", "MARK", "The mark that the conversation carries on upload, for both directions."},
		func(r *classify.Rule, v *value) error { return readEach(&r.UploadDSCPs, v, parseDSCP) },
	},
	{
		Key{"call", "", "KIND", "What the packet is recognised as: audio, video, signalling, any of these three, or none."},
		func(r *classify.Rule, v *value) error { return readGroups(&r.Calls, v, parseCallKinds) },
	},
	{
		Key{"app", "", "NAME", "The name of the program on this machine that has the socket."},
		readApps,
	},
	{
		Key{"user", "", "USER", "The name or id of the user on this machine who has the socket."},
		readUsers,
	},
	{
		Key{"unit", "", "UNIT", "The systemd unit or cgroup path on this machine that has the socket."},
		readUnits,
	},
	{
		Key{"size", "", "RANGE", "IP length in bytes, or a range such as 0-300."},
		func(r *classify.Rule, v *value) error { return readEach(&r.Sizes, v, parsePacketSizes) },
	},
}}
