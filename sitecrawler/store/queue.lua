-- Implements the queue that workers share. Redis runs each call atomically, so no worker sees or leaves half a step.
-- shared_queue.py documents the actions. A lane is a part of the queue that is claimed from separately, such as a host.

local crawls = KEYS[1]      -- crawl id -> its generation: a random id of this start, in the name of every other key
local state = KEYS[2]       -- the store's identity, the title, and the number of entries by depth and by outcome
local entries = KEYS[3]     -- key -> entry as JSON. Entries are never removed, so this is also the duplicate filter
local queue = KEYS[4]       -- the sort keys of the entries that can be claimed
local leases = KEYS[5]      -- key -> worker
local workers = KEYS[6]     -- worker -> the time from which it counts as dead
local steps = KEYS[7]       -- worker -> how many counted calls (steps) it has made, or -1 once it is presumed dead
local roots = KEYS[8]       -- the keys of the entries at depth 0
local requeueable = KEYS[9] -- key -> outcome, for the entries that `requeue` may queue again
local counters = KEYS[10]   -- name -> the sum that the workers of this run have added

local action, worker, args = ARGV[1], ARGV[2], cjson.decode(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] + clock[2] / 1e6

-- In lexicographic order, these keys sort by lane, then shallowest first, then oldest first.
local function sort_key(key, entry)
  return string.format('%s %010d %012d %s', entry.lane, entry.depth + 1, entry.number, key)
end

local function lane_range(lane, max_depth)
  return '[' .. lane .. ' ', string.format('(%s %010d', lane, max_depth + 2)
end

local function read(key)
  local text = redis.call('HGET', entries, key)
  return text and cjson.decode(text)
end

local function add_to_counts(entry, by)
  if not entry.done then redis.call('HINCRBY', state, 'depth ' .. entry.depth, by) end
  if entry.depth >= 0 then
    if entry.outcome then redis.call('HINCRBY', state, 'outcome ' .. entry.outcome, by) end
    if entry.worker then redis.call('HINCRBY', state, 'leased', by) end
  end
end

-- Change an entry only between unindex and save, which keep every other Redis key consistent with it.
local function unindex(key, entry)
  add_to_counts(entry, -1)
  if entry.worker then
    redis.call('HDEL', leases, key)
  elseif entry.done then
    redis.call('HDEL', requeueable, key)
  else
    redis.call('ZREM', queue, sort_key(key, entry))
  end
end

local function save(key, entry)
  add_to_counts(entry, 1)
  if entry.worker then
    redis.call('HSET', leases, key, entry.worker)
  elseif not entry.done then
    redis.call('ZADD', queue, 0, sort_key(key, entry))
  elseif entry.may_recur then
    redis.call('HSET', requeueable, key, entry.outcome)
  end
  if entry.depth == 0 then redis.call('ZADD', roots, entry.number, key) end
  redis.call('HSET', entries, key, cjson.encode(entry))
end

local function keys_with(value, hash)
  local flat, keys = redis.call('HGETALL', hash), {}
  for i = 1, #flat, 2 do
    if flat[i + 1] == value then keys[#keys + 1] = flat[i] end
  end
  return keys
end

local function release(holder, has_died)
  for _, key in ipairs(keys_with(holder, leases)) do
    local entry = read(key)
    unindex(key, entry)
    entry.worker = nil
    if has_died then entry.deaths = (entry.deaths or 0) + 1 end
    save(key, entry)
  end
  redis.call('ZREM', workers, holder)
  if has_died then redis.call('HSET', steps, holder, -1) else redis.call('HDEL', steps, holder) end
end

local function release_dead_workers()
  for _, other in ipairs(redis.call('ZRANGEBYSCORE', workers, '-inf', now)) do
    if other ~= worker then release(other, true) end
  end
end

local function requeue(outcome)
  for _, key in ipairs(keys_with(outcome, requeueable)) do
    local entry = read(key)
    unindex(key, entry)
    entry.done, entry.outcome = nil, nil
    save(key, entry)
  end
end

-- Returns how many more entries may be leased. Any lease may give a page, so open leases count toward max_stored.
-- Entries with a negative depth (images) are exempt.
local function free_slots()
  if not args.max_stored then return math.huge end
  return args.max_stored - (redis.call('HGET', counters, 'stored') or 0) - (redis.call('HGET', state, 'leased') or 0)
end

local function claimable_lanes()
  local max_depth, lanes, from = free_slots() > 0 and args.max_depth or -1, {}, '-'
  while #lanes < 1000 do
    local first = redis.call('ZRANGEBYLEX', queue, from, '+', 'LIMIT', 0, 1)[1]
    if not first then break end
    local lane, rank = string.match(first, '^(%S*) (%d+)')
    if rank - 1 <= max_depth then lanes[#lanes + 1] = lane end
    from = '[' .. lane .. '!'
  end
  return lanes
end

local function end_generation()
  if redis.call('HGET', crawls, args.crawl) == args.generation then redis.call('HDEL', crawls, args.crawl) end
end

local function delete_keys()
  redis.call('UNLINK', unpack(KEYS, 2))
end

local function register_worker()
  redis.call('ZADD', workers, now + args.lease_seconds, worker)
  redis.call('HSET', steps, worker, 0)
end

local actions = {}

function actions.join()
  if redis.call('HGET', crawls, args.crawl) ~= args.generation then return 'gone' end
  if redis.call('EXISTS', state) == 0 then
    delete_keys()
    redis.call('HSET', state, 'store', args.store, 'title', args.title, 'max_depth', args.max_depth)
  end
  if redis.call('HGET', state, 'store') ~= args.store then return 'gone' end
  release_dead_workers()
  local others = redis.call('ZCARD', workers) - (redis.call('ZSCORE', workers, worker) and 1 or 0)
  if others == 0 then
    redis.call('DEL', counters)
    requeue(args.retry_outcome)
  end
  register_worker()
  return {others, redis.call('EXISTS', entries)}
end

function actions.drop()
  end_generation()
  delete_keys()
end

function actions.heartbeat()
  redis.call('ZADD', workers, 'XX', now + args.lease_seconds, worker)
end

function actions.leave()
  release(worker, false)
  if args.keep or redis.call('EXISTS', leases) == 1 or #claimable_lanes() > 0 then return end
  end_generation()
  if redis.call('EXISTS', steps) == 0 then return delete_keys() end
  -- The keys stay for an hour: other workers have yet to see the end, and one presumed dead may only be suspended.
  for i = 2, #KEYS do redis.call('EXPIRE', KEYS[i], 3600) end
end

function actions.update()
  for _, new_entry in ipairs(args.entries) do
    local key, lane, depth, data = unpack(new_entry)
    local entry = read(key)
    if not entry then
      save(key, {lane = lane, depth = depth, data = data, number = redis.call('HINCRBY', state, 'entries', 1)})
    elseif depth < entry.depth then
      unindex(key, entry)
      entry.depth, entry.data, entry.done = depth, data, nil
      save(key, entry)
    end
  end
  for _, acknowledgement in ipairs(args.acknowledgements) do
    local key, depth, outcome, may_recur = unpack(acknowledgement)
    local entry = read(key)
    if entry then
      unindex(key, entry)
      entry.outcome, entry.may_recur = outcome ~= cjson.null and outcome or nil, may_recur or nil
      -- An entry found at a lower depth while it was leased is queued again, to pass that depth on to its links.
      entry.done = entry.outcome and entry.depth >= depth or nil
      entry.depth, entry.worker, entry.deaths = math.min(entry.depth, depth), nil, nil
      save(key, entry)
    end
  end
  for name, amount in pairs(args.counters) do redis.call('HINCRBY', counters, name, amount) end
end

function actions.claim()
  local from, to = lane_range(args.lane, args.max_depth)
  local share = math.ceil(redis.call('ZLEXCOUNT', queue, from, to) / redis.call('ZCARD', workers))
  local claimed, left = {}, free_slots()
  for _, member in ipairs(redis.call('ZRANGEBYLEX', queue, from, to, 'LIMIT', 0, math.min(share, args.limit))) do
    local key = string.match(member, '^%S* %d+ %d+ (.*)')
    local entry = read(key)
    local is_isolated = (entry.deaths or 0) >= args.isolate_after
    if entry.depth >= 0 then left = left - 1 end
    if (entry.depth >= 0 and left < 0) or (is_isolated and (args.has_leases or #claimed > 0)) then break end
    unindex(key, entry)
    entry.worker = worker
    save(key, entry)
    claimed[#claimed + 1] = {key, entry}
    if is_isolated then break end
  end
  return cjson.encode(claimed)
end

function actions.requeue()
  requeue(args.outcome)
end

function actions.lanes()
  release_dead_workers()
  return claimable_lanes()
end

function actions.roots()
  local found = {}
  for i, key in ipairs(redis.call('ZRANGE', roots, 0, -1)) do found[i] = {key, read(key)} end
  return cjson.encode(found)
end

function actions.totals()
  return {redis.call('HGETALL', state), redis.call('HGETALL', counters)}
end

function actions.final_totals()
  if #claimable_lanes() == 0 and redis.call('HLEN', leases) == #keys_with(worker, leases) then return actions.totals() end
end

if action ~= 'join' and redis.call('EXISTS', state) == 0 then return 'gone' end
-- If the worker's count of its calls differs from ours, one side has missed a call, so it loses its leases.
if args.step and tonumber(redis.call('HGET', steps, worker)) ~= args.step then
  release(worker, false)
  register_worker()
  return 'out of step'
end
local reply = actions[action]()
if args.step then redis.call('HINCRBY', steps, worker, 1) end
return reply
