# A site sends its readings up, thinned, and takes commands from the cloud on the same connection.
# The cloud's topics start with sites/7/. The site's own do not.
output_broker:
  url: mqtts://cloud.example.com
  username: site-7 # set the password in WEIR_OUTPUT_BROKER_PASSWORD
  version: 5 # so that a command's own expiry counts
  status: sites/7/status
pipelines:
  - name: readings
    from: plant/+/reading
    urgent: {crosses: payload.bar > 8, to: "sites/7/alarms/{topic.1}"}
    steps:
      # The first reading after a command shows what that did, so it always passes.
      - deadband: {change: {bar: 0.2}, heartbeat: 15m, reset_on: [plant/+/set/+, plant/+/do/+]}
    to: "sites/7/readings/{topic.1}"

  # A setting is still right when it comes late or twice, so it waits out an outage.
  - {name: settings, direction: down, from: sites/7/set/+/+, to: "plant/{topic.3}/set/{topic.4}"}

  # An action is not: it runs at most once, and is dropped in an outage.
  - {name: actions, direction: down, from: sites/7/do/+/+, to: "plant/{topic.3}/do/{topic.4}", qos: 0, expire: 5s}

  - {name: replies, from: plant/+/reply, to: "sites/7/replies/{topic.1}"}
