-- What the scripts for wrk share: their arguments, and the line that rig/load.py reads.
local common = {}

function common.options(arguments)
  local options = {}
  for _, argument in ipairs(arguments) do
    local name, value = argument:match("^(.-)=(.*)$")
    options[name] = tonumber(value) or value
  end
  return options
end

function common.report(count, failed, microseconds, p50, p99)
  local line = '{"count":%d,"failed":%d,"microseconds":%d,"p50":%d,"p99":%d}\n'
  io.write(line:format(count, failed, microseconds, p50, p99))
  io.flush()
end

function common.summarize(count, summary, latency)
  local failed = 0
  for _, errors in pairs(summary.errors) do
    failed = failed + errors
  end
  common.report(count, failed, summary.duration, latency:percentile(50), latency:percentile(99))
end

return common
