-- Rate-limits the requests to one site, by Redis's clock. The action "acquire" records a request if `seconds` have
-- passed since the last one, and "pause" holds all requests back for `seconds`.
-- Returns the seconds left to wait as a string, because Redis would truncate a number to an integer.
local action, seconds = ARGV[1], tonumber(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6
local last_request, paused_until = unpack(redis.call('HMGET', KEYS[1], 'last_request', 'paused_until'))
local wait = (paused_until or 0) - now

local function save_time(field, time, lifetime)
  redis.call('HSET', KEYS[1], field, string.format('%.6f', time))
  redis.call('EXPIRE', KEYS[1], math.ceil(math.min(math.max(lifetime, wait), 1e9)) + 3600)
end

if action == 'acquire' then
  wait = math.max(wait, (last_request or 0) + seconds - now)
  if wait <= 0 then save_time('last_request', now, seconds) end
elseif seconds > wait then
  save_time('paused_until', now + seconds, seconds)
end
return tostring(math.max(wait, 0))
