# Mosquitto and Weir, reachable from this machine only: docker compose up --build
services:
  mosquitto:
    image: eclipse-mosquitto:2.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:1883:1883
    volumes:
      - ./deploy/mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - mosquitto-data:/mosquitto/data

  weir:
    build: .
    restart: unless-stopped
    depends_on: [mosquitto]
    command: [run, -c, config.example.yaml]
    environment:
      WEIR_BROKER_URL: tcp://mosquitto:1883
    ports:
      - 127.0.0.1:9347:9347
    volumes:
      # A mount of the file alone would keep its old text after an editor has saved it.
      - .:/etc/weir:ro
      - weir-state:/var/lib/weir
    healthcheck:
      test: [CMD, /usr/bin/weir, ready, -c, config.example.yaml]
      interval: 30s
      start_period: 30s
    stop_grace_period: 30s
    read_only: true
    cap_drop: [ALL]

volumes:
  mosquitto-data:
  weir-state:
