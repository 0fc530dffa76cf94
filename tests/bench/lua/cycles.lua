-- For wrk, on one thread: takes a lock that nobody else wants, gives it up, and counts the cycles.
--
--   kind=picket                 claim, complete
--   kind=etcd                   grant a lease, lock, revoke the lease
--   kind=etcd-session lease=ID  lock, unlock, all under one lease
local common = require "common"

local options, worker
local number = 0
-- The call that follows from an answer. wrk sends it on the next connection that is free.
local follow_ups = {}
cycles = 0

local function call(path, body, ...)
  return wrk.format("POST", path, { ["Content-Type"] = "application/json" }, body:format(...))
end

-- Sixteen digits are whole base64 groups, so the key of a lock begins with its name unchanged.
local function lock(name, lease)
  return call("/v3/lock/lock", '{"name":"%016d","lease":"%d"}', name, lease)
end

-- `start` gives a cycle's first call. `follow` gives the next one, or nothing at the end.
local kinds = {
  picket = {
    start = function(id)
      return call("/v1/claims", '{"task":"job/%d","owner":"bench"}', id)
    end,
    follow = function(body)
      if not body:find('"state":%s*"completed"') then
        local task, token = body:match('"task":%s*"(.-)"'), body:match('"token":%s*(%d+)')
        return call("/v1/claims/complete", '{"task":"%s","token":%s}', task, token)
      end
    end,
  },
  etcd = {
    start = function(id)
      return call("/v3/lease/grant", '{"ID":"%d","TTL":30}', id)
    end,
    follow = function(body)
      local lease, key = body:match('"ID":"(%d+)"'), body:match('"key":"(.-)"')
      if lease then
        return lock(tonumber(lease), tonumber(lease))
      elseif key then
        return call("/v3/lease/revoke", '{"ID":"%d"}', tonumber(key:sub(1, 16)))
      end
    end,
  },
  ["etcd-session"] = {
    start = function(id)
      return lock(id, options.lease)
    end,
    follow = function(body)
      local key = body:match('"key":"(.-)"')
      return key and call("/v3/lock/unlock", '{"key":"%s"}', key)
    end,
  },
}

function setup(thread)
  worker = thread
end

function init(arguments)
  options = common.options(arguments)
end

function request()
  number = number + 1
  return table.remove(follow_ups) or kinds[options.kind].start(options.series * 1e9 + number)
end

function response(status, _, body)
  if status < 300 then
    local follow_up = kinds[options.kind].follow(body)
    if follow_up then
      table.insert(follow_ups, follow_up)
    else
      cycles = cycles + 1
    end
  end
end

function done(summary, latency)
  common.summarize(worker:get("cycles"), summary, latency)
end
