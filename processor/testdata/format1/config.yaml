# record is what the engine of state format 1 saved for these pipelines, after the messages in
# before.txt, all at the first second of 2026-01-05. It is never written again. Format 1 had
# payload.t-1 in place of payload.t - 1.
pipelines:
  - {name: whole, from: whole/+, group_by: topic, steps: [deadband: {}], to: out}
  - {name: ignoring, from: ignoring/+, group_by: topic, steps: [deadband: {ignore: [lq, topic]}], to: out}
  - {name: fields, from: fields, steps: [deadband: {field: [state, note]}], to: out}
  - {name: numbers, from: numbers, steps: [deadband: {field: [a, b], change: 0.50}], to: out}
  - {name: alarm, from: alarm, urgent: {crosses: payload.t - 1 > 80, changed: note}, steps: [throttle: {interval: 1h}], to: out}
  - {name: alarms, from: alarms, urgent: {crosses: payload.t > 80 || payload.bar > 5}, steps: [throttle: {interval: 1h}], to: out}
  - {name: retained, from: retained, retained: process, to: out}
  - {name: peaks, from: peaks, steps: [window: {length: 5, select: [min, max], field: payload}], to: out}
  - {name: one, from: one/+, group_by: [], steps: [window: {time: 1m}], to: out}
  - {name: default, from: default/+, steps: [window: {time: 1m}], to: out}
