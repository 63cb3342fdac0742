name: weir
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The Weir project
description: Thins noisy MQTT telemetry, and loses nothing that it selects
depends: [passwd]
recommends: [ca-certificates]
suggests: [mosquitto, mosquitto-clients]
umask: 0o022
contents:
  - {src: dist/stage/weir, dst: /usr/bin/weir}
  - {src: dist/stage/config.yaml, dst: /etc/weir/config.yaml, type: config|noreplace}
  - {src: packaging/default, dst: /etc/default/weir, type: config|noreplace, file_info: {mode: 0o600}}
  - {src: packaging/weir.service, dst: /usr/lib/systemd/system/weir.service}
  - {src: config/schema.json, dst: /usr/share/weir/schema.json}
  - {src: dist/stage/weir.bash, dst: /usr/share/bash-completion/completions/weir}
  - {src: dist/stage/weir.zsh, dst: /usr/share/zsh/vendor-completions/_weir}
  - {src: dist/stage/weir.fish, dst: /usr/share/fish/vendor_completions.d/weir.fish}
  - {src: README.md, dst: /usr/share/doc/weir/README.md}
  - {src: docs, dst: /usr/share/doc/weir/docs, type: tree}
  - {src: examples, dst: /usr/share/doc/weir/examples, type: tree}
scripts:
  preinstall: packaging/preinst
  postinstall: packaging/postinst
  preremove: packaging/prerm
  postremove: packaging/postrm
