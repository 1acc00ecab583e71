-- Whose turn it is at one site, by Redis's clock. Returns the seconds to wait, as text: Redis would round a number.
local action, seconds = ARGV[1], tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local last_request, paused_until = unpack(redis.call('HMGET', KEYS[1], 'last_request', 'paused_until'))
local wait = (paused_until or 0) - now

local function note(name, moment, lasts)
  redis.call('HSET', KEYS[1], name, string.format('%.6f', moment))
  redis.call('EXPIRE', KEYS[1], math.ceil(math.min(math.max(lasts, wait), 1e9)) + 3600)
end

if action == 'take' then
  wait = math.max(wait, (last_request or 0) + seconds - now)
  if wait <= 0 then note('last_request', now, seconds) end
elseif seconds > wait then
  note('paused_until', now + seconds, seconds)
end
return tostring(math.max(wait, 0))
