// An editor made of the official SDK. It takes a command on each line of its input, as a JSON
// list, and prints what the SDK hands it in the shape of the JSON-RPC message.
// Usage: node editor.mjs PROFILE
import { createInterface } from "node:readline";
import { client, methods, PROTOCOL_VERSION } from "@agentclientprotocol/sdk";
import { createWebSocketStream } from "@agentclientprotocol/sdk/experimental/ws-client";
import WebSocket from "ws";

const print = (message) => console.log(JSON.stringify(message));
const stream = createWebSocketStream(`${process.env.ACPD_HTTP.replace("http", "ws")}/acp/${process.argv[2]}`, {
  WebSocket, headers: { Authorization: `Bearer ${process.env.ACPD_TOKEN}` },
});

let choose;
const editor = client({ name: "interop" })
  .onNotification(methods.client.session.update, ({ params }) => print({ method: "session/update", params }))
  .onRequest(methods.client.session.requestPermission, async ({ params }) => {
    print({ method: "session/request_permission", params });
    const kind = await new Promise((resolve) => (choose = resolve));
    const option = params.options.find((option) => option.kind === kind);
    return { outcome: option ? { outcome: "selected", optionId: option.optionId } : { outcome: "cancelled" } };
  });

await editor.connectWith(stream, async (agent) => {
  await agent.request(methods.agent.initialize, { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, params] = JSON.parse(line);
    if (command === "choose") choose(params);
    else if (command === methods.agent.session.cancel) await agent.notify(command, params);
    else agent.request(command, params).then((result) => print({ result }));
  }
});
