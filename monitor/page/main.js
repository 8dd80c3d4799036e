// Polls the job and hands its status to each part of the page.

import { get } from "./api.js";
import { showBatches } from "./batches.js";
import { showCharts } from "./charts.js";
import { showFigures } from "./figures.js";
import { showGraph } from "./graph.js";
import { showMembers } from "./members.js";
import { partitionQuery, showPartitions } from "./partitions.js";
import { showPublished } from "./published.js";
import { showUnreachable, showVerdict } from "./verdict.js";

const parts = [showVerdict, showMembers, showFigures, showGraph, showCharts, showPartitions, showBatches, showPublished];

async function refresh() {
  const status = await get("status.json", partitionQuery()).catch(() => null);
  if (!status) return showUnreachable();
  await Promise.all(parts.map((show) => show({ members: [], history: [], recent: [], published: [], ...status })));
}

// One request at a time, and none from a tab that nobody is looking at.
async function poll() {
  if (!document.hidden) await refresh().catch(reportError);
  setTimeout(poll, 1000);
}

poll();
