package shaper

import "time"

// TokenBucket is a [Policer] whose bucket gains tokens at the rate, up to the
// burst. A load passes if it can pay in tokens. So any time t admits at most
// burst + rate × t, and a load larger than the burst never passes.
type TokenBucket struct {
	rate          Rate
	burst, tokens credit
	counted       time.Duration // when tokens was right
}

// NewTokenBucket returns a full bucket. The rate must not be zero, and the burst
// is in its unit.
func NewTokenBucket(rate Rate, burst Size) *TokenBucket {
	full := rate.cost(Load(burst))
	return &TokenBucket{rate: rate, burst: full, tokens: full}
}

// Allow implements [Policer].
func (b *TokenBucket) Allow(now time.Duration, load Load) bool {
	tokens := b.tokens.plus(b.rate.earned(now - b.counted))
	if b.burst.less(tokens) {
		tokens = b.burst
	}
	cost := b.rate.cost(load)
	if tokens.less(cost) {
		return false
	}
	b.tokens, b.counted = tokens.minus(cost), now
	return true
}

// FreshAt returns when the bucket is full.
func (b *TokenBucket) FreshAt() time.Duration {
	return b.rate.earnedAt(b.counted, b.burst.minus(b.tokens))
}
