// Drives a running pm2 daemon through pm2's own API. Each line of standard input
// is a command, and is answered with a line: "ok", or what went wrong.
const { createInterface } = require("node:readline");
const { promisify } = require("node:util");

const [root, logs, copies, script, ...args] = process.argv.slice(2);
const pm2 = require(root);
const call = (method, ...params) => promisify(pm2[method]).apply(pm2, params);

const apps = Array.from({ length: Number(copies) }, (_, i) => ({
  name: `job-${i}`,
  script,
  args,
  interpreter: "none",
  out_file: `${logs}-${i}.log`,
  error_file: "/dev/null",
  merge_logs: true,
  autorestart: false,
  // Each of these would do work for every child that the job has no use for.
  vizion: false,
  pmx: false,
  treekill: false,
}));

const commands = {
  connect: () => call("connect"),
  start: () => call("start", apps),
  stop: () => call("stop", "all"),
  async inspect(calls) {
    for (let i = 0; i < Number(calls); i++) {
      const [app] = await call("describe", "job-0");
      if (app.pm2_env.status !== "online") throw new Error(`the job is ${app.pm2_env.status}`);
    }
  },
};

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const [name, argument] = line.split(" ");
    const answer = await commands[name](argument).then(
      () => "ok",
      (error) => JSON.stringify(error.message ?? error),
    );
    process.stdout.write(`${answer}\n`);
  }
  process.exit();
})();
