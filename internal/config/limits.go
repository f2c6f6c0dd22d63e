package config

import (
	"time"

	"github.com/weir-shaper/weir/shaper"
)

// Limits on what is accepted. Those on rates and buckets together keep the
// time that any bucket takes to drain within a time.Duration.
const (
	maxFileBytes  = 1_000_000
	maxKeyParts   = 8
	maxListLength = 4096
	maxRules      = 4096 // over all classes
	maxNameLength = 64
	maxPriority   = 7

	minLinkBitsPerSecond = 1000
	minBitsPerSecond     = 1
	minPacketsPerSecond  = 0.01

	maxBucket     shaper.Bytes = 1e9
	maxAllBuckets shaper.Bytes = 16e9
	maxBucketTime              = time.Hour

	minOverhead shaper.Bytes = -64
	maxOverhead shaper.Bytes = 256
)

// Packet sizes that turn packets into bytes and back.
const (
	fullPacket                  = shaper.FullPacket
	smallestPacket shaper.Bytes = 20   // a bare IPv4 header
	voicePacket    shaper.Bytes = 200  // 20 ms of G.711 in RTP over IPv4
	streamPayload  shaper.Bytes = 1316 // seven MPEG transport packets
	udp4Headers    shaper.Bytes = 28
	udp6Headers    shaper.Bytes = 48
)
