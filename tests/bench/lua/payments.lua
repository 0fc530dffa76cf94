-- For wrk, on one thread: POSTs of 256 bytes of JSON. A key depends on `series` and its number.
--
--   kind=write            keys 1, 2, 3 and on
--   kind=replay keys=N    keys 1 to N, round and round, in a scattered order that starts at `start`
--   kind=pass             no key and no token
--   total=N               send exactly N requests, then exit
--   fence=NAME token=T    the fence and its token
--   fences=N              spread the requests over N fences, whose names start with NAME
--   kind=lost total=N     writes that the upstream answers with 502
--   path=PATH             in place of /payments
--   distinct=1            give each request a body of its own
local common = require "common"

local BODY = '{"total":4250,"currency":"eur","account":"acct_7f3a9c21d4e8b605","memo":"'
local BODY_END = '"}'
local KEY_SIZE = 36
-- A prime above any number of keys, so that stepping by it visits them all.
local STRIDE = 2147483647

local options, head, fencing, tail, filler
-- wrk asks for one request that it never sends, which gets the number 0.
local number = -1

-- Shaped and scattered like a random UUID. Multiplying by an odd number never maps two to one.
local function key_of(n)
  local unique = options.series * 0x100000000ULL + n
  local a, b = bit.tohex(unique * 0x9E3779B97F4A7C15ULL), bit.tohex(unique * 0xD6E8FEB86659FD93ULL)
  return ("%s-%s-%s-%s-%s"):format(a:sub(1, 8), a:sub(9, 12), a:sub(13), b:sub(1, 4), b:sub(5))
end

local function keyed(n)
  local key = key_of(n)
  local suffix = options.fences > 1 and n % options.fences or ""
  return head .. "Idempotency-Key: " .. key .. fencing .. suffix
    .. tail .. (options.distinct == 1 and key or filler) .. BODY_END
end

-- wrk can only run for a time. So connections are parked once all is sent; the last answer exits.
local function stop_after(total, expected)
  local allowed, answered = 0, 0
  function delay()
    allowed = allowed + 1
    return allowed <= total and 0 or 24 * 60 * 60 * 1000
  end
  function response(status)
    answered = answered + 1
    if status ~= expected or answered == total then
      common.report(answered, status == expected and 0 or 1, 0, 0, 0)
      os.exit(0)
    end
  end
end

function init(arguments)
  options = common.options(arguments)
  local is_lost = options.kind == "lost"
  local path = is_lost and "/lost" or options.path or "/payments"
  head = ("POST %s HTTP/1.1\r\nHost: %s:%s\r\n"):format(path, wrk.host, wrk.port)
  fencing = ("\r\nFencing-Token: %d\r\nFencing-Name: %s"):format(options.token, options.fence)
  filler = ("m"):rep(KEY_SIZE)
  local content = "Content-Type: application/json\r\nContent-Length: 256\r\n\r\n" .. BODY
    .. ("m"):rep(256 - #BODY - KEY_SIZE - #BODY_END)
  tail = "\r\n" .. content
  if options.total then
    stop_after(options.total, is_lost and 502 or 201)
  end
  options.unkeyed = head .. content .. filler .. BODY_END
end

function request()
  number = number + 1
  if options.kind == "write" or options.kind == "lost" then
    return keyed(number)
  elseif options.kind == "replay" then
    return keyed((options.start + number) * (STRIDE % options.keys) % options.keys + 1)
  end
  return options.unkeyed
end

function done(summary, latency)
  common.summarize(summary.requests, summary, latency)
end
