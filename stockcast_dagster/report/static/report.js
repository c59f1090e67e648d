// Shows the view that the address names, as in #ticker=AAPL&period=whole&model=arima. Python has
// written every word and table; this only hides those of other choices, and draws the charts.
(() => {
  const CHOICES = ["question", "period", "model"];
  const [overview, holder, problem, toOverview, toTickers] = [
    "overview",
    "view",
    "problem",
    "to-overview",
    "to-tickers",
  ].map((id) => document.getElementById(id));
  const tickers = document.querySelector("select[name=ticker]");
  // The reader's choices carry over to the next view, wherever it offers them.
  const chosen = {};
  const drawnFor = new WeakMap();
  let current = { name: null, root: overview, tables: {} };
  let latest = 0;

  function settle(root, name, fallback) {
    const select = root.querySelector(`select[name=${name}]`);
    if (!select) return undefined;
    const offered = [...select.options].some((option) => option.value === chosen[name]);
    select.value = offered ? chosen[name] : (fallback ?? select.value);
    return select.value;
  }

  function showOnly(root, state) {
    for (const element of root.querySelectorAll("[data-question], [data-period], [data-model]")) {
      const { dataset } = element;
      element.hidden = CHOICES.some((name) => name in dataset && dataset[name] !== state[name]);
    }
  }

  function chooseModel(root, { question, period }) {
    const board = [...root.querySelectorAll("[data-models]")].find(
      ({ dataset, parentElement }) =>
        dataset.question === question && parentElement.dataset.period === period,
    );
    const select = root.querySelector("select[name=model]");
    const models = JSON.parse(board?.dataset.models ?? "[]");
    select.replaceChildren(...models.map((model) => new Option(model, model)));
    select.parentElement.hidden = !models.length;
    const model = settle(root, "model", board?.dataset.first);
    for (const button of root.querySelectorAll("button[name=model]")) {
      button.ariaPressed = button.value === model;
    }
    return { model, baseline: board?.dataset.baseline };
  }

  function seriesOnShow({ root, tables }, { question, period, model, baseline }) {
    const shown = {
      period,
      prices: tables.prices(),
      forecasts: tables.forecasts(period, question, model),
      baseline: tables.forecasts(period, question, baseline),
      risk: tables.risk(period),
      record: tables.record(question, model),
    };
    const span = ({ date }) =>
      `${date.length.toLocaleString("en-US")} test days in ${period}, ${date[0]} to ${date.at(-1)}`;
    const breaches = shown.risk?.breach.filter((breach) => breach === 1).length;
    const words = {
      model,
      tested: shown.forecasts && `${span(shown.forecasts)}. Drag the slider to choose the days.`,
      risk:
        shown.risk &&
        `By vol_ensemble, on ${span(shown.risk)}. Breaches: ${breaches}, ` +
          `where ${(shown.risk.date.length / 100).toFixed(1)} are expected.`,
    };
    for (const element of root.querySelectorAll("[data-needs]")) {
      element.hidden = !shown[element.dataset.needs];
    }
    for (const element of root.querySelectorAll("[data-shows]")) {
      element.textContent = words[element.dataset.shows] ?? "";
    }
    return shown;
  }

  function draw(root, shown, state) {
    for (const element of root.querySelectorAll("[data-drawing]")) {
      const { drawing, values } = element.dataset;
      const overTime = drawings.overTime[drawing];
      // A chart that a choice does not change keeps its zoom.
      const byPeriod = ["candles", "breaches", "volatility"].includes(drawing);
      const key = JSON.stringify(!overTime || (byPeriod ? [state.period] : state));
      if (element.closest("[hidden]") || drawnFor.get(element) === key) continue;
      drawnFor.set(element, key);
      if (overTime) timeline.allowKeys(element);
      charts.draw(element, () => (overTime ?? drawings.other[drawing])(shown, JSON.parse(values)));
    }
  }

  function apply() {
    const { root, tables } = current;
    const state = { question: settle(root, "question"), period: settle(root, "period") };
    if (tables.prices) Object.assign(state, chooseModel(root, state));
    showOnly(root, state);
    draw(root, tables.prices && seriesOnShow(current, state), state);
    const address = new URLSearchParams(location.hash.slice(1));
    for (const [name, value] of Object.entries(chosen)) address.set(name, value);
    if (address.toString()) history.replaceState(null, "", `#${address}`);
  }

  function viewName(address) {
    const ticker = address.get("ticker");
    if (ticker === null) return address.get("view") === "tickers" ? toTickers?.dataset.view : null;
    const option = [...tickers.options].find((each) => each.value === ticker);
    if (!option) throw new Error(`This report has no ticker ${ticker}.`);
    return option.dataset.view;
  }

  async function route() {
    const turn = ++latest;
    const address = new URLSearchParams(location.hash.slice(1));
    for (const name of CHOICES) if (address.has(name)) chosen[name] = address.get(name);
    let name, view, fault;
    try {
      name = viewName(address) ?? null;
      if (name && name !== current.name) view = await views.load(name);
    } catch (error) {
      [name, fault] = [null, error.message];
    }
    if (turn !== latest) return;
    problem.hidden = !fault;
    problem.textContent = fault ?? "";
    tickers.value = (name && address.get("ticker")) ?? "";
    if (name !== current.name) {
      charts.forget(holder);
      holder.innerHTML = view?.html ?? "";
      current = { name, root: name ? holder : overview, tables: view?.tables ?? {} };
      [overview.hidden, holder.hidden] = [Boolean(name), !name];
      toOverview.ariaCurrent = name ? null : "page";
      toTickers.ariaCurrent = name === toTickers.dataset.view ? "page" : null;
      document.title = tickers.value ? `${tickers.value} - Stockcast report` : "Stockcast report";
      if (document.activeElement !== tickers) current.root.querySelector("h1").focus();
      scrollTo(0, 0);
    }
    apply();
  }

  function choose({ name, value }) {
    chosen[name] = value;
    apply();
  }

  document.addEventListener("change", ({ target }) => {
    if (target === tickers) location.hash = new URLSearchParams({ ticker: tickers.value });
    else if (CHOICES.includes(target.name)) choose(target);
  });
  document.addEventListener("click", ({ target }) => {
    if (target.matches("button[name=model]")) choose(target);
  });
  document.addEventListener("input", ({ target }) => {
    if (target.name !== "find") return;
    for (const row of holder.querySelectorAll("[data-ticker]")) {
      row.hidden = !row.dataset.ticker.includes(target.value.trim().toUpperCase());
    }
  });
  addEventListener("hashchange", route);
  route();
})();
