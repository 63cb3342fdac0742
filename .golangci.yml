version: "2"
run:
  timeout: 20m
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        ground:
          list-mode: lax
          files: ["${base-path}/message/**", "!$test"]
          allow: [weir/message]
          deny: &upward [{pkg: weir/, desc: imports point down the list in CONTRIBUTING.md}]
        windows:
          list-mode: lax
          files: ["${base-path}/budget/**", "${base-path}/window/**", "${base-path}/selection/**", "!$test"]
          allow: [weir/message]
          deny: *upward
        processor:
          list-mode: lax
          files: ["${base-path}/processor/**", "!$test"]
          allow: [weir/message, weir/window, weir/selection, weir/processor]
          deny: *upward
        mqttio:
          list-mode: lax
          files: ["${base-path}/mqttio/**", "!$test"]
          allow: [weir/message, weir/budget, weir/mqttio]
          deny: *upward
        config:
          list-mode: lax
          files: ["${base-path}/config/**", "!$test"]
          allow: [weir/message, weir/window, weir/selection, weir/processor, weir/budget, weir/mqttio]
          deny: *upward
        shared:
          list-mode: lax
          files: ["${base-path}/internal/explain/**", "${base-path}/internal/theme/**", "!$test"]
          allow: [weir/message, weir/window, weir/selection, weir/processor]
          deny: *upward
        store:
          list-mode: lax
          files: ["${base-path}/internal/daemon/store/**", "!$test"]
          allow: [weir/message, weir/internal/daemon/store]
          deny: *upward
        daemon:
          list-mode: lax
          files: ["${base-path}/internal/daemon/**", "!$test"]
          allow: [weir/message, weir/window, weir/selection, weir/processor, weir/budget, weir/mqttio, weir/config, weir/internal/explain, weir/internal/theme, weir/internal/daemon]
          deny: *upward
        offline:
          list-mode: lax
          files: ["${base-path}/internal/offline/**", "!$test"]
          allow: [weir/message, weir/window, weir/selection, weir/processor, weir/budget, weir/config, weir/internal/explain, weir/internal/theme, weir/internal/offline]
          deny: *upward
        shipped:
          list-mode: lax
          files: ["!**/internal/dev/**", "!$test"]
          deny: [{pkg: weir/internal/dev, desc: nothing that ships imports a test rig}]
        pure:
          list-mode: lax
          files: ["${base-path}/message/**", "${base-path}/processor/**", "${base-path}/budget/**", "${base-path}/window/**", "${base-path}/selection/**", "!$test"]
          deny: [{pkg: go.uber.org/zap, desc: the core logs nothing}, {pkg: os, desc: the core does no I/O}]
        rules:
          list-mode: lax
          files: ["${base-path}/mqttio/*/**", "!${base-path}/mqttio/conn/**", "!$test"]
          deny:
            - {pkg: go.uber.org/zap, desc: the rules of delivery log nothing}
            - {pkg: os, desc: the rules of delivery do no I/O}
            - {pkg: net, desc: the rules of delivery do no I/O}
            - {pkg: weir/mqttio/conn, desc: the rules of delivery do no I/O}
            - {pkg: sync, desc: the rules of delivery run on one goroutine}
        viper:
          list-mode: lax
          files: ["!${base-path}/config/**"]
          deny: [{pkg: github.com/spf13/viper, desc: only config reads settings}]
        paho:
          list-mode: lax
          files: ["!${base-path}/mqttio/conn/**", "!**/internal/dev/**", "!$test"]
          deny: [{pkg: github.com/eclipse, desc: only mqttio/conn encodes MQTT}]
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
