// Stages made-up agents, and saves a picture of each view in the directory SCREENSHOTS.

import { call, eventually, home, open, scenario, shoot } from "./support.js";

const WORK = `i=0; while [ $i -lt 300 ]; do i=$((i+1))
  echo "INFO fetched page $i in $((i * 37 % 400)) ms"; [ $((i % 6)) -ne 0 ] || echo "WARN rate limited, backing off for 2 s"
  echo "{\\"acpd\\": {\\"progress\\": $DONE, \\"current_task\\": \\"$TASK\\", \\"tokens_used\\": $((TOKENS + i * 410)), \\"tool_calls\\": $i}}"
  head -c $((i % 5 * 900000)) /dev/zero | sha256sum >/dev/null; sleep 0.7; done`;

function worker(name, team, DONE, TASK, TOKENS, max_tokens, command = "eval \"$WORK\"") {
  return call("start", { name, labels: { team }, limits: { max_tokens }, env: { DONE, TASK, TOKENS, WORK }, command });
}

scenario("screenshots", async (page) => {
  await call("start", { name: "nightly-evals", labels: { team: "ml" }, command: "exit 2" });
  await worker("invoice-matcher", "finance", "0.58", "Matching invoice 1,160 of 2,000", "250000", 250_000);
  await worker("release-notes", "docs", "0.91", "Drafting the upgrade guide", "38000", 100_000);
  await worker("ticket-triage", "support", "0.34", "Reading ticket 212 of 620", "412000", 2_000_000);
  const crawler = await worker("market-research", "growth", "0.67", "Comparing pricing pages", "286000", 500_000);
  const toolCall = {
    toolCallId: "t2", title: "Apply the migration to staging", kind: "execute",
    rawInput: { command: "psql \"$STAGING_URL\" -f migrations/042_index_orders.sql", cwd: "/srv/shop" },
  };
  const options = [{ optionId: "once", kind: "allow_once", name: "Yes" }, { optionId: "no", kind: "reject_once", name: "No" }];
  const run = await call("prompt", {
    profile: "assistant",
    message: `Why is the orders page slow?\ntool schema read\ndone schema\nsay It scans all orders. An index would fix that.\npermit ${JSON.stringify({ toolCall, options })}`,
  });

  await page.goto(home);
  await page.locator("form").waitFor();
  await shoot(page, "signin");
  await open(page, "#/agents");
  await eventually(async () => (await page.locator("td.cpu", { hasText: "%" }).count()) > 4, true);
  await shoot(page, "agents");
  await page.setViewportSize({ width: 1200, height: 684 });
  await page.emulateMedia({ colorScheme: "light" });
  await page.screenshot({ path: `${process.env.SCREENSHOTS}/dashboard.png` }); // the manual's
  for (const [name, address, ready] of [
    ["agent", `agents/${crawler.agent_id}`, ".log .line:nth-child(16)"],
    ["approvals", "approvals", ".approval .primary:enabled"],
    ["runs", `runs/${run.session_id}`, ".approval .primary:enabled"],
  ]) {
    await page.goto(`${home}#/${address}`);
    await page.locator(name === "runs" ? `.run ${ready}` : ready).waitFor();
    await shoot(page, name);
  }
});
