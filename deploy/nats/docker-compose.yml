# Three NATS nodes and three Weirs, reachable from this machine only. docs/scale-out.md explains it.
x-nats: &nats
  image: nats:2
  command: [--config, /etc/nats/nats.conf]
  restart: unless-stopped
x-cluster: &cluster # NATS parses each value, so it needs quotes of its own
  NATS_LISTEN: '"127.0.0.1:4222"'
  MQTT_LISTEN: '"0.0.0.0:1883"'
  CLUSTER_LISTEN: '"0.0.0.0:6222"'
  STORE: '"/data"'
  ROUTE_0: '"nats://nats-0:6222"'
  ROUTE_1: '"nats://nats-1:6222"'
  ROUTE_2: '"nats://nats-2:6222"'
x-weir: &weir
  build: ../..
  restart: unless-stopped

services:
  nats-0:
    <<: *nats
    environment: {<<: *cluster, NODE: nats-0}
    ports: ["127.0.0.1:1883:1883"]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-0:/data"]
  nats-1:
    <<: *nats
    environment: {<<: *cluster, NODE: nats-1}
    ports: ["127.0.0.1:1884:1883"]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-1:/data"]
  nats-2:
    <<: *nats
    environment: {<<: *cluster, NODE: nats-2}
    ports: ["127.0.0.1:1885:1883"]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-2:/data"]
  weir-0:
    <<: *weir
    command: [run, -c, weir-0.yaml]
    healthcheck: {test: [CMD, /usr/bin/weir, ready, -c, weir-0.yaml]}
    volumes: [".:/etc/weir:ro", "weir-0:/var/lib/weir"]
  weir-1:
    <<: *weir
    command: [run, -c, weir-1.yaml]
    healthcheck: {test: [CMD, /usr/bin/weir, ready, -c, weir-1.yaml]}
    volumes: [".:/etc/weir:ro", "weir-1:/var/lib/weir"]
  weir-2:
    <<: *weir
    command: [run, -c, weir-2.yaml]
    healthcheck: {test: [CMD, /usr/bin/weir, ready, -c, weir-2.yaml]}
    volumes: [".:/etc/weir:ro", "weir-2:/var/lib/weir"]

volumes: {nats-0: {}, nats-1: {}, nats-2: {}, weir-0: {}, weir-1: {}, weir-2: {}}
