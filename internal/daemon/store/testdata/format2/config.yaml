timezone: UTC
pipelines:
  - {name: time, from: in/+, steps: [window: {time: 10s, select: [min, max], field: t}], to: out/time}
  - {name: length, from: in/+, steps: [window: {length: 7, timeout: 1m, select: [first, last]}], to: out/length}
  - {name: cron, from: in/+, group_by: [], steps: [window: {cron: "20 * * * * ?", select: all}], to: out/cron}
  - {name: own, from: in/+, time: ts, steps: [window: {time: 8s}], to: out/own}
  - {name: leading, from: in/+, steps: [throttle: {interval: 1m}], to: out/leading, blocked_to: blocked}
  - {name: both, from: in/+, steps: [throttle: {interval: 9s, mode: both}], to: out/both}
  - {name: queue, from: in/+, steps: [throttle: {interval: 5s, mode: queue}], to: out/queue}
  - {name: debounce, from: in/+, steps: [debounce: {quiet: 6s, max_wait: 9s}], to: out/debounce}
  - {name: deadband, from: in/+, steps: [deadband: {change: 3, ignore: ts, heartbeat: 1m}], to: out/deadband}
  - {name: trend, from: in/+, time: ts, steps: [trend: {field: t, error: 2}], to: out/trend}
  - {name: track, from: in/+, time: ts, steps: [track: {lat: lat, lon: lon, metres: 200}], to: out/track}
  - {name: gate, from: in/+, steps: [gate: {topic: control}], to: out/gate}
  - {name: delay, from: in/+, steps: [delay: 7s], to: out/delay}
  - {name: repeat, from: in/a, steps: [repeat: {count: 2, pause: 8s}], to: out/repeat, qos: 0, retain: true}
  - {name: await, from: in/+, steps: [await: {topics: [in/a, in/b], timeout: 1m}], to: out/await}
  - {name: retained, from: in/+, retained: process, to: out/retained}
  - {name: urgent, from: in/+, urgent: {crosses: payload.t > 3, changed: lon}, steps: [window: {time: 1h}], to: out/urgent}
