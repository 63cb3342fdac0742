# Before the state was saved, each topic got the payloads 1 and 2, and control got "closed".
timezone: UTC
pipelines:
  - {name: time, from: in/time, steps: [window: {time: 1s, select: [min, max], field: payload}], to: out/time}
  - {name: length, from: in/length, steps: [window: {length: 3, timeout: 1m, select: [first, last]}], to: out/length}
  - {name: cron, from: in/cron, steps: [window: {cron: "2 * * * * ?", select: all}], to: out/cron}
  - {name: leading, from: in/leading, steps: [throttle: {interval: 1m}], to: out/leading, blocked_to: blocked}
  - {name: trailing, from: in/trailing, steps: [throttle: {interval: 3s, mode: trailing}], to: out/trailing}
  - {name: both, from: in/both, steps: [throttle: {interval: 4s, mode: both}], to: out/both}
  - {name: queue, from: in/queue, steps: [throttle: {interval: 5s, mode: queue}], to: out/queue}
  - {name: debounce, from: in/debounce, steps: [debounce: {quiet: 6s, max_wait: 1m}], to: out/debounce}
  - {name: deadband, from: in/deadband, steps: [deadband: {change: 300%, heartbeat: 1m}], to: out/deadband}
  - {name: gate, from: in/gate, steps: [hours: {start: "0:00", days: Mon}, gate: {topic: control}], to: out/gate}
  - {name: delay, from: in/delay, steps: [delay: 7s], to: [out/delay, "again/{payload}"], errors_to: unread, on_error: pass}
  - {name: repeat, from: in/repeat, steps: [repeat: {count: 2, pause: 8s}], to: out/repeat, qos: 0, retain: true}
  - {name: await, from: in/await/+, except: in/await/c, steps: [await: {topics: [in/await/a, in/await/b], timeout: 1m}], to: out/await}
  - {name: retained, from: in/retained, retained: process, to: out/retained}
  - name: urgent
    from: in/urgent
    group_by: [topic, {field: channel, optional: true}]
    urgent: {crosses: payload > 0, when: payload == 9, changed: topic}
    steps: [window: {time: 9s}]
    to: out/urgent
