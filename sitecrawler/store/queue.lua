-- The queue that workers share. Redis runs each call whole, so no worker sees, or dies in, half a step.
-- shared_queue.py says what each action is for.

local crawls = KEYS[1]  -- crawl -> its present generation, which is part of every other key's name
local state = KEYS[2]   -- whose crawl it is, and how many entries are in each condition
local entries = KEYS[3] -- key -> entry, as JSON. All that was ever queued stays here, so this is "seen" too
local queue = KEYS[4]   -- the places of the entries that wait
local leases = KEYS[5]  -- key -> worker
local workers = KEYS[6] -- worker -> the time at which it counts as dead
local steps = KEYS[7]   -- worker -> how many steps it has taken, or -1 once it is taken for dead
local roots = KEYS[8]   -- the keys at depth 0
local again = KEYS[9]   -- key -> outcome, for the outcomes that may be tried again
local tally = KEYS[10]  -- what this run's workers have counted together

local action, worker, given = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

-- In the order of the alphabet, places are by lane, then shallowest first, then oldest first.
local function place(key, entry)
  return string.format('%s %010d %012d %s', entry.lane, entry.depth + 1, entry.number, key)
end

local function span(lane, max_depth)
  return '[' .. lane .. ' ', string.format('(%s %010d', lane, max_depth + 2)
end

local function read(key)
  local text = redis.call('HGET', entries, key)
  return text and cjson.decode(text)
end

local function count(entry, by)
  if not entry.done then redis.call('HINCRBY', state, 'depth ' .. entry.depth, by) end
  if entry.depth >= 0 then
    if entry.outcome then redis.call('HINCRBY', state, 'outcome ' .. entry.outcome, by) end
    if entry.worker then redis.call('HINCRBY', state, 'leased', by) end
  end
end

-- An entry is changed between lift and put, which keep every other key true to it.
local function lift(key, entry)
  count(entry, -1)
  if entry.worker then
    redis.call('HDEL', leases, key)
  elseif entry.done then
    redis.call('HDEL', again, key)
  else
    redis.call('ZREM', queue, place(key, entry))
  end
end

local function put(key, entry)
  count(entry, 1)
  if entry.worker then
    redis.call('HSET', leases, key, entry.worker)
  elseif not entry.done then
    redis.call('ZADD', queue, 0, place(key, entry))
  elseif entry.may_recur then
    redis.call('HSET', again, key, entry.outcome)
  end
  if entry.depth == 0 then redis.call('ZADD', roots, entry.number, key) end
  redis.call('HSET', entries, key, cjson.encode(entry))
end

local function keys_with(value, hash)
  local flat, keys = redis.call('HGETALL', hash), {}
  for at = 1, #flat, 2 do
    if flat[at + 1] == value then keys[#keys + 1] = flat[at] end
  end
  return keys
end

local function release(holder, has_died)
  for _, key in ipairs(keys_with(holder, leases)) do
    local entry = read(key)
    lift(key, entry)
    entry.worker = nil
    if has_died then entry.deaths = (entry.deaths or 0) + 1 end
    put(key, entry)
  end
  redis.call('ZREM', workers, holder)
  if has_died then redis.call('HSET', steps, holder, -1) else redis.call('HDEL', steps, holder) end
end

local function bury_the_dead()
  for _, other in ipairs(redis.call('ZRANGEBYSCORE', workers, '-inf', now)) do
    if other ~= worker then release(other, true) end
  end
end

local function requeue(outcome)
  for _, key in ipairs(keys_with(outcome, again)) do
    local entry = read(key)
    lift(key, entry)
    entry.done, entry.outcome = nil, nil
    put(key, entry)
  end
end

-- Any lease may become a page, so never more are open than pages are still wanted. Below depth 0 there is no limit.
local function room()
  if not given.max_stored then return math.huge end
  return given.max_stored - (redis.call('HGET', tally, 'stored') or 0) - (redis.call('HGET', state, 'leased') or 0)
end

local function open_lanes()
  local max_depth, lanes, from = room() > 0 and given.max_depth or -1, {}, '-'
  while #lanes < 1000 do
    local first = redis.call('ZRANGEBYLEX', queue, from, '+', 'LIMIT', 0, 1)[1]
    if not first then break end
    local lane, rank = string.match(first, '^(%S*) (%d+)')
    if rank - 1 <= max_depth then lanes[#lanes + 1] = lane end
    from = '[' .. lane .. '!'
  end
  return lanes
end

local function retire()
  if redis.call('HGET', crawls, given.crawl) == given.generation then redis.call('HDEL', crawls, given.crawl) end
end

local function erase()
  redis.call('UNLINK', unpack(KEYS, 2))
end

local function enrol()
  redis.call('ZADD', workers, now + given.lease_seconds, worker)
  redis.call('HSET', steps, worker, 0)
end

local actions = {}

function actions.join()
  if redis.call('HGET', crawls, given.crawl) ~= given.generation then return 'gone' end
  if redis.call('EXISTS', state) == 0 then
    erase()
    redis.call('HSET', state, 'store', given.store, 'title', given.title, 'max_depth', given.max_depth)
  end
  if redis.call('HGET', state, 'store') ~= given.store then return 'gone' end
  bury_the_dead()
  local others = redis.call('ZCARD', workers) - (redis.call('ZSCORE', workers, worker) and 1 or 0)
  if others == 0 then
    redis.call('DEL', tally)
    requeue(given.unfinished)
  end
  enrol()
  return {others, redis.call('EXISTS', entries)}
end

function actions.drop()
  retire()
  erase()
end

function actions.beat()
  redis.call('ZADD', workers, 'XX', now + given.lease_seconds, worker)
end

function actions.leave()
  release(worker, false)
  if given.keep or redis.call('EXISTS', leases) == 1 or #open_lanes() > 0 then return end
  retire()
  if redis.call('EXISTS', steps) == 0 then return erase() end
  -- The others have yet to see that it is finished, and one that was taken for dead may only be frozen.
  for at = 2, #KEYS do redis.call('EXPIRE', KEYS[at], 3600) end
end

function actions.update()
  for _, offer in ipairs(given.found) do
    local key, lane, depth, data = unpack(offer)
    local entry = read(key)
    if not entry then
      put(key, {lane = lane, depth = depth, data = data, number = redis.call('HINCRBY', state, 'entries', 1)})
    elseif depth < entry.depth then
      lift(key, entry)
      entry.depth, entry.data, entry.done = depth, data, nil
      put(key, entry)
    end
  end
  for _, ending in ipairs(given.settled) do
    local key, depth, outcome, may_recur = unpack(ending)
    local entry = read(key)
    if entry then
      lift(key, entry)
      entry.outcome, entry.may_recur = outcome ~= cjson.null and outcome or nil, may_recur or nil
      -- One that was found at a lower depth while it was leased has links that are still too deep.
      entry.done = entry.outcome and entry.depth >= depth or nil
      entry.depth, entry.worker, entry.deaths = math.min(entry.depth, depth), nil, nil
      put(key, entry)
    end
  end
  for name, amount in pairs(given.counted) do redis.call('HINCRBY', tally, name, amount) end
end

function actions.claim()
  local from, to = span(given.lane, given.max_depth)
  local share = math.ceil(redis.call('ZLEXCOUNT', queue, from, to) / redis.call('ZCARD', workers))
  local claimed, left = {}, room()
  for _, member in ipairs(redis.call('ZRANGEBYLEX', queue, from, to, 'LIMIT', 0, math.min(share, given.limit))) do
    local key = string.match(member, '^%S* %d+ %d+ (.*)')
    local entry = read(key)
    local is_suspect = (entry.deaths or 0) >= given.suspect_after
    if entry.depth >= 0 then left = left - 1 end
    if (entry.depth >= 0 and left < 0) or (is_suspect and (given.holds_some or #claimed > 0)) then break end
    lift(key, entry)
    entry.worker = worker
    put(key, entry)
    claimed[#claimed + 1] = {key, entry}
    if is_suspect then break end
  end
  return cjson.encode(claimed)
end

function actions.requeue()
  requeue(given.outcome)
end

function actions.lanes()
  bury_the_dead()
  return open_lanes()
end

function actions.roots()
  local found = {}
  for at, key in ipairs(redis.call('ZRANGE', roots, 0, -1)) do found[at] = {key, read(key)} end
  return cjson.encode(found)
end

function actions.totals()
  return {redis.call('HGETALL', state), redis.call('HGETALL', tally)}
end

function actions.final_totals()
  if #open_lanes() == 0 and redis.call('HLEN', leases) == #keys_with(worker, leases) then return actions.totals() end
end

if action ~= 'join' and redis.call('EXISTS', state) == 0 then return 'gone' end
if given.step and tonumber(redis.call('HGET', steps, worker)) ~= given.step then
  release(worker, false)
  enrol()
  return 'out of step'
end
local reply = actions[action]()
if given.step then redis.call('HINCRBY', steps, worker, 1) end
return reply
