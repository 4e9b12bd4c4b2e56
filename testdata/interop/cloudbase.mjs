// Sends one prompt with CloudBase's own client, and prints each message as it arrives.
// Usage: node cloudbase.mjs PROFILE BLOCK [SESSION]
import cloudbase from "@cloudbase/ai";

const [botId, block, sessionId] = process.argv.slice(2);
const ai = cloudbase.createAI({
  baseUrl: `${process.env.ACPD_HTTP}/v1`,
  getAccessToken: async () => ({ accessToken: process.env.ACPD_TOKEN }),
  i18n: { t: (text) => text, LANG_HEADER_KEY: "Accept-Language", lang: "en-US" },
  req: {
    async fetch({ url, method, headers, body }) {
      const response = await fetch(url, { method, headers, body });
      if (!response.ok) throw new Error(`${response.status}: ${await response.text()}`);
      return { data: response.body, header: response.headers };
    },
  },
});

const reply = await ai.bot.sendMessage({
  botId, jsonrpc: "2.0", id: 7, method: "session/prompt", params: { sessionId, prompt: [JSON.parse(block)] },
});
for await (const message of reply.dataStream) console.log(JSON.stringify(message));
