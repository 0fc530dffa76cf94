-- What one would build in picket's place: fencing and replay in nginx, with the state in Redis.
--
-- A first write takes two round trips to Redis, each synced: the intent, then the answer. A replay
-- takes one, and no sync. It does less than picket: no drain, and bodies compare by their bytes.
local redis = require "nginx.redis"

local guard = {}

local DAY = 24 * 60 * 60
local ADMITTED, STALE = 1, 2
local DIGEST_SIZE = 20

-- A record is the request's digest. Once answered, the status, media type and body follow it.
local ADMIT = [[
  local record = redis.call("GET", KEYS[1])
  if record then return record end
  local rise = tonumber(ARGV[2]) - tonumber(redis.call("GET", KEYS[2]) or "0")
  if rise < 0 then return 2 end
  if rise > 0 then redis.call("SET", KEYS[2], ARGV[2]) end
  redis.call("SETEX", KEYS[1], ARGV[3], ARGV[1])
  return 1
]]
local admit_id

local function admit(store, key, fence, digest, token)
  admit_id = admit_id or assert(store:script("LOAD", ADMIT))
  return assert(store:evalsha(admit_id, 2, key, fence, digest, token, DAY))
end

local function answer(status, media_type, body)
  local header = ngx.header
  ngx.status = status
  header["Content-Length"] = #body
  header["Content-Type"] = media_type
  ngx.print(body)
end

local function replay(record, digest)
  if record:sub(1, DIGEST_SIZE) ~= digest then
    return ngx.exit(422)
  elseif #record == DIGEST_SIZE then
    return ngx.exit(409)
  end
  local line_end = record:find("\n", DIGEST_SIZE + 4, true)
  local status = tonumber(record:sub(DIGEST_SIZE + 1, DIGEST_SIZE + 3))
  ngx.header["Idempotent-Replayed"] = "true"
  answer(status, record:sub(DIGEST_SIZE + 4, line_end - 1), record:sub(line_end + 1))
end

local FORWARD = { method = ngx.HTTP_POST, always_forward_body = true }

function guard.serve()
  local var = ngx.var
  local key, fence, token = var.http_idempotency_key, var.http_fencing_name, var.http_fencing_token
  if not (key and fence and tonumber(token)) then
    return ngx.exit(400)
  end
  key = "key/" .. key
  ngx.req.read_body()
  local target, body = var.request_uri, ngx.req.get_body_data() or ""
  local digest = ngx.sha1_bin(ngx.req.get_method() .. target .. " " .. body)

  local store = redis:new()
  assert(store:connect("127.0.0.1", guard.redis_port))
  local verdict = admit(store, key, "fence/" .. fence, digest, token)
  if verdict ~= ADMITTED then
    store:set_keepalive(0, 256)
    if verdict == STALE then
      return ngx.exit(412)
    end
    return replay(verdict, digest)
  end

  local reply = ngx.location.capture("/forward" .. target, FORWARD)
  local media_type = reply.header["Content-Type"] or ""
  assert(store:setex(key, DAY, digest .. reply.status .. media_type .. "\n" .. reply.body))
  store:set_keepalive(0, 256)
  answer(reply.status, media_type, reply.body)
end

return guard
