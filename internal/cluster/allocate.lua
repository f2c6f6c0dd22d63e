-- Renews one gateway's lease on one limit. The caller defines now, lease, silence and recovery,
-- in milliseconds. Rates are in bits a second.
local pool_key, members_key = KEYS[1], KEYS[2]
local id, serial = ARGV[1], tonumber(ARGV[2])
local rate, expected = tonumber(ARGV[3]), tonumber(ARGV[4])
local want, using, held = tonumber(ARGV[5]), tonumber(ARGV[6]), tonumber(ARGV[7])
local member_format = '<dddd' -- want, held, expiry, serial

local stored = redis.call('GET', pool_key)
local pool = stored and cmsgpack.unpack(stored)
if not pool or math.abs(now - pool.heard) > silence then
  pool = { returned = now, limit = rate, limit_ends = 0, members = 0, held = 0, renewals = 0, swept = 0 }
end
pool.heard = now

-- Of gateways that disagree, the lowest rate holds.
if rate <= pool.limit or now >= pool.limit_ends then
  pool.limit, pool.limit_ends = rate, now + lease
end

local old = redis.call('HGET', members_key, id)
local old_held = 0
if old then
  local _, was_held, _, old_serial = struct.unpack(member_format, old)
  if old_serial > serial then
    return redis.error_reply('ERR a later renewal came first')
  end
  old_held = was_held
else
  pool.members = pool.members + 1
end

-- What the gateways that have not come back may be using.
local function set_aside()
  if now >= pool.returned + recovery then
    return 0
  end
  return math.max(0, expected - pool.members) * rate / expected
end

-- Drops expired leases, and finds the max-min fair level: each gateway gets what it wants up to
-- that, and an equal part of what nobody wants.
local function sweep()
  local wants, entries = { want }, redis.call('HGETALL', members_key)
  pool.held = old_held
  for i = 1, #entries, 2 do
    if entries[i] ~= id then
      local its_want, its_held, expiry = struct.unpack(member_format, entries[i + 1])
      if expiry <= now or expiry > now + lease + silence then -- or the clock was set back
        redis.call('HDEL', members_key, entries[i])
      else
        wants[#wants + 1], pool.held = its_want, pool.held + its_held
      end
    end
  end
  pool.members, pool.renewals, pool.swept = #wants, 0, now
  table.sort(wants)
  local left = math.max(0, pool.limit - set_aside())
  for i, its_want in ipairs(wants) do
    local even = left / (#wants - i + 1)
    if its_want >= even then
      pool.level, pool.spare = even, 0
      return
    end
    left = left - its_want
  end
  pool.level, pool.spare = wants[#wants], left / #wants
end

-- A sweep reads every member, so there is one for each third of them that renews.
pool.renewals = pool.renewals + 1
if 3 * pool.renewals >= pool.members or now - pool.swept > silence / 2 then
  sweep()
end

local others = pool.held - old_held
local share = math.min(math.min(want, pool.level) + pool.spare, pool.limit - set_aside() - others)
if now < pool.returned + lease then
  share = math.min(share, using)
end
share = math.floor(math.max(share, 0))

-- The answer may be lost, so a share that shrinks is free only once the gateway says so.
held = math.max(held, share)
pool.held = others + held
redis.call('HSET', members_key, id, struct.pack(member_format, want, held, now + lease, serial))
redis.call('PEXPIRE', members_key, 10 * recovery)
redis.call('SET', pool_key, cmsgpack.pack(pool), 'PX', 10 * recovery)
return { share, pool.limit, pool.members }
