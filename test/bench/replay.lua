-- Sends the NUL-separated requests of a file in turn. With a status given, it sends each once and then ends.
local requests, sent, answered = {}, 0, 0

function init(args)
  for text in io.open(args[1], "rb"):read("*a"):gmatch("[^%z]+") do requests[#requests + 1] = text end
  local wanted = tonumber(args[2])
  if not wanted then
    request = function()
      sent = sent % #requests + 1
      return requests[sent]
    end
    return
  end

  -- wrk makes one request for itself before it starts, and idle connections need something harmless to send.
  local idle = wrk.format("GET", "/healthz")
  sent = -1
  request = function()
    sent = sent + 1
    return requests[sent] or idle
  end
  response = function(status, _, body)
    if status == wanted and (status ~= 200 or #body > 20) then
      answered = answered + 1
      if answered == #requests then os.exit(0) end
    elseif status ~= 200 then
      io.stderr:write(status .. " " .. body .. "\n")
      os.exit(1)
    end
  end
end

function done(summary)
  local e = summary.errors
  io.write(string.format('\n{"requests":%d,"micros":%d,"errors":%d}\n', summary.requests, summary.duration,
    e.connect + e.read + e.write + e.status + e.timeout))
end
