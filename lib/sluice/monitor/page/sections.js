// The page's sections, and what keeps a live page up to date.

let data = JSON.parse(document.getElementById("data").textContent);
let chosen = null;  // {job, stage}, once the reader has picked one
let chosenQuery = 0;
const timeline = new Timeline(chooseStage);

const findStage = id => data.stages.find(stage => stage.id === id);
const state = (name, text = name) => html("span", { class: name }, text);
const link = (text, click) => html("button", { click }, text);
const stageLink = (text, id) => findStage(id) ? link(text, () => chooseStage(id)) : text;
const outOf = (shown, all, which) => shown < all && `The ${count(shown)} ${which} of ${count(all)}.`;

function chooseStage(id, scrolls = true) {
  const stage = findStage(id);
  if (stage) choose({ job: stage.job, stage: id }, scrolls);
}

function chooseJob(job) {
  const longest = data.stages.filter(stage => stage.job === job).sort((a, b) => b.seconds - a.seconds)[0];
  choose({ job, stage: longest?.id }, true);
}

function choose(choice, scrolls) {
  chosen = choice;
  showChoice();
  if (scrolls) document.getElementById("graph").scrollIntoView({ behavior: "smooth" });
}

function showOverview() {
  const { run } = data, [program = "", ...words] = run.command;
  const figure = (value, label) => html("div", {}, html("b", {}, value), label);
  const hosts = new Set(data.ranks.map(rank => rank.host)).size;
  document.title = `${program} – Sluice report`;
  show("overview",
    html("h1", {}, program, " ", html("span", { class: "soft" }, words.join(" ").slice(0, 300))),
    html("p", { class: "soft" },
      state(run.status === 0 ? "succeeded" : run.status === null || run.status === 75 ? "unfinished" : "failed", run.outcome),
      ` · started ${run.date.replace("T", " ").replace("Z", " UTC")}`, run.slurmJob && ` · Slurm job ${run.slurmJob}`),
    html("div", { class: "figures" },
      figure(duration(run.seconds), "elapsed"),
      figure(count(run.slots), `slots in ${counted(data.ranks.length, "rank")} on ${counted(hosts, "node")}`),
      figure(percent(run.busy), "of slot time in tasks"),
      figure(count(run.jobs), "jobs"), figure(count(run.stages), "stages"), figure(count(run.tasks), "tasks"),
      figure(size(data.ranks.reduce((sum, rank) => sum + rank.total.written, 0)), "shuffled")));
}

function showDiagnosis() {
  show("diagnosis", heading("Diagnosis"), html("p", {}, data.headline),
    data.findings.length === 0 && html("p", { class: "succeeded" }, "No problem was found."),
    data.findings.map(({ kind, evidence, remedy, stage }) => html("div", { class: "finding" },
      html("h3", {}, kind),
      html("p", {}, evidence, " ", findStage(stage) && stageLink("Show the stage", stage)),
      html("p", {}, html("b", {}, "Remedy: "), remedy))));
}

function showRunning() {
  const running = data.stages.filter(stage => stage.state === "unfinished");
  show("running", running.length > 0 && [heading(data.run.live ? "Running" : "Unfinished at the end of the log"), table(running, [
    ["Stage", stage => [swatch(stage.group), stageLink(`${stage.id}: ${stage.name}`, stage.id)], "text"],
    ["So far", stage => duration(stage.seconds)],
    ["Tasks done", stage => [`${count(stage.done)} of ${count(stage.tasks)}`, meter(stage.done / stage.tasks)]]])]);
}

function showGroups() {
  const share = group => group.seconds / data.run.seconds;
  show("groups", data.groups.length > 0 && [
    heading("Where the time went", outOf(data.groups.length, data.run.groups, "longest") || "Stages of one name count together."),
    table(data.groups.map((group, place) => ({ ...group, place })), [
      ["Stage", group => [swatch(group.place), stageLink(group.name, group.longest)], "text"],
      ["Time", group => duration(group.seconds)],
      ["Share of the run", group => [percent(share(group)), meter(share(group))]],
      ["Runs", group => count(group.stages)],
      ["Tasks", group => count(group.tasks)],
      ["Rows", group => count(group.total.rows)],
      ["Read", group => size(group.total.input + group.total.read)],
      ["Shuffled", group => size(group.total.written)],
      ["Spilled", group => size(group.total.spill)]])]);
}

function showStreams() {
  show("streams", data.streams.flatMap(stream => [
    heading(`Stream ${stream.name}`, outOf(stream.latest.length, stream.batches, "latest")), table(stream.latest, [
      ["Batch", batch => count(batch.id)],
      ["Time", batch => duration(batch.seconds)],
      ["Rows", batch => count(batch.rows)],
      ["Late rows", batch => count(batch.late)],
      ["State rows", batch => count(batch.stateRows)],
      ["State", batch => size(batch.stateBytes)],
      ["Watermark", batch => batch.watermark, "text"]])]));
}

/** The queries, and the plan of the chosen one: at first, the slowest. */
function showQueries() {
  const query = data.queries[chosenQuery];
  if (!query) return;
  const pick = each => {
    chosenQuery = data.queries.indexOf(each);
    showQueries();
  };
  show("queries", heading("Queries", outOf(data.queries.length, data.run.queries, "slowest")), table(data.queries, [
    ["Query", each => link(each.title, () => pick(each)), "text"],
    ["Time", each => duration(each.seconds)]], each => each === query));
  const total = query.plan.reduce((sum, line) => sum + line.seconds, 0);
  show("plan", heading("Plan", "As it ran. An operator's time is its own, summed over the tasks."), table(query.plan, [
    ["Operator", line => html("div", { style: `margin-left:${Math.min(line.depth, 40)}ch` }, line.text), "text"],
    ["Rows", line => count(line.rows)],
    ["Time", line => [duration(line.seconds), meter(line.seconds / total)]]]));
}

/** The jobs, and the job and stage that are chosen: at first, those of the gravest finding or the most time. */
function showChoice() {
  const first = findStage(data.findings.find(finding => finding.stage !== null)?.stage ?? data.groups[0]?.longest);
  const choice = chosen ?? { job: first?.job, stage: first?.id };
  const job = data.jobs.find(each => each.id === choice.job);
  const labels = [["Group", "group"], ["Description", "description"]].filter(([, key]) => data.jobs.some(each => each[key]));
  show("jobs", data.jobs.length > 0 && [heading("Jobs", outOf(data.jobs.length, data.run.jobs, "weightiest")), table(data.jobs, [
    ["Job", each => link(`${each.id}: ${each.name}`, () => chooseJob(each.id)), "text"],
    ...labels.map(([title, key]) => [title, each => each[key], "text"]),
    ["Started after", each => duration(each.start)],
    ["Time", each => duration(each.seconds)],
    ["State", each => state(each.state)]], each => each === job)]);
  show("graph", job && [heading(`Job ${job.id}: ${job.name}`, job.description),
    job.error && html("p", { class: "failed" }, job.error), stageGraph(data.stages, job.id, choice.stage, chooseStage)]);
  showStage(findStage(choice.stage));
}

function showStage(stage) {
  if (!stage) return show("stage");
  const measures = [["Time", "seconds", duration], ["Rows", "rows", count], ["Input", "input", size],
    ["Shuffle read", "read", size], ["Shuffle written", "written", size], ["Spill", "spill", size], ["Peak memory", "peak", size]];
  const facts = [`${count(stage.done)} of ${counted(stage.tasks, stage.gang ? "gang member" : "task")} done in ${duration(stage.seconds)}`,
    stage.attempts > stage.done && `${counted(stage.attempts - stage.done, "attempt")} failed or abandoned`,
    stage.exchangeSeconds > 0 && `${size(stage.exchanged)} exchanged in ${duration(stage.exchangeSeconds)}`];
  show("stage", heading(`Stage ${stage.id}: ${stage.name}`),
    html("p", { class: "soft" }, state(stage.state), present(facts).map(fact => ` · ${fact}`), " · ",
      link("Show on the timeline", () => {
        timeline.zoomTo([stage.start, stage.start + stage.seconds]);
        document.getElementById("timeline").scrollIntoView({ behavior: "smooth" });
      })),
    stage.done > 0 && table(measures, [
      ["For each task", ([title]) => title, "text"],
      ...["Min", "25%", "Median", "75%", "Max"].map((title, at) => [title, ([, key, word]) => word(stage.spread[key][at])]),
      ["Total", ([, key, word]) => key === "peak" ? "" : word(stage.total[key])]]));
}

function showDetails() {
  const { run, curves, failures, caches } = data;
  show("curves", curves.length > 0 && [heading("Training curves"), html("div", { class: "curves" }, curves.map(curveChart))]);
  show("failures", failures.length > 0 && [heading("Failed attempts", outOf(failures.length, run.failures, "first")), table(failures, [
    ["Error", failure => failure.error, "text"],
    ["Stage", failure => stageLink(failure.stage, failure.stage)],
    ["Partition", failure => failure.partition],
    ["Rank", failure => failure.rank]])]);
  show("caches", caches.length > 0 && [
    heading("Cached datasets", outOf(caches.length, run.caches, "largest") || "As they were when last added to."), table(caches, [
      ["Dataset", cache => cache.name, "text"],
      ["Level", cache => cache.level, "text"],
      ["Partitions held", cache => [`${count(cache.held)} of ${count(cache.partitions)}`, meter(cache.held / cache.partitions)]],
      ["Size", cache => size(cache.bytes)],
      ["State", cache => cache.freed ? "freed" : "kept"]])]);
  const busy = rank => rank.coreSeconds / (rank.slots * (rank.lost ?? run.seconds));
  show("executors", heading("Executors"), table(data.ranks.map((rank, id) => ({ ...rank, id })), [
    ["Rank", rank => [`${rank.id} on ${rank.host} `, rank.lost !== null && state("failed", `lost after ${duration(rank.lost)}`)], "text"],
    ["Slots", rank => rank.slots],
    ["Memory budget", rank => size(rank.memory)],
    ["Busy", rank => [percent(busy(rank)), meter(busy(rank))]],
    ["Tasks", rank => count(rank.tasks)],
    ["Failed", rank => count(rank.failures)],
    ["Read", rank => size(rank.total.input + rank.total.read)],
    ["Shuffled", rank => size(rank.total.written)],
    ["Spilled", rank => size(rank.total.spill)]]));
  show("settings", heading("Settings"), html("div", { class: "settings" }, Object.entries(run.settings).map(([name, value]) =>
    html("p", { class: value ? "" : "soft" }, `--${name} `, value ? html("b", {}, value) : "(default)"))));
}

function showAll() {
  showOverview();
  showDiagnosis();
  showRunning();
  showGroups();
  showStreams();
  showQueries();
  showChoice();
  showDetails();
  timeline.update(data);
}

/** It asks less often as the answers grow slower, so that watching takes little from the job. */
async function keepUpToDate() {
  for (let pause = 1000; data.run.live;) {
    await new Promise(resolve => setTimeout(resolve, pause));
    if (document.hidden || !getSelection().isCollapsed) continue;
    const start = performance.now();
    try {
      data = await (await fetch(`data${location.search}`)).json();
    } catch {
      data.run.outcome = "no answer: the run has ended, or the tunnel is closed";
    }
    pause = Math.max(1000, 10 * (performance.now() - start));
    showAll();
  }
}

showAll();
keepUpToDate();
