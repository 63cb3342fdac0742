module.exports = { flowFile: "flows.json", uiHost: "127.0.0.1", httpAdminRoot: false, httpNodeRoot: false, telemetry: { enabled: false } };
