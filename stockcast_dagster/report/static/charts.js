// Draws ECharts options in the page's colours. A chart is drawn when it first takes up room, and
// again when its width or the colour scheme changes.
const charts = (() => {
  const builders = new Map();
  const PALETTE = ["blue", "orange", "green", "purple", "gold", "sky", "muted"];

  const colour = (name) =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

  // A canvas knows no CSS variables, so "var(--blue)" in an option becomes the colour itself.
  function resolve(value) {
    if (typeof value === "string") {
      const [, name] = value.match(/^var\(--(\w+)\)$/) ?? [];
      return name ? colour(name) : value;
    }
    if (Array.isArray(value)) return value.map(resolve);
    if (value?.constructor !== Object) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item)]));
  }

  function theme() {
    const muted = { color: "var(--muted)" };
    const axis = (grid) => ({
      axisLine: { show: !grid, lineStyle: { color: "var(--faint)" } },
      axisTick: { show: false },
      axisLabel: { ...muted, hideOverlap: true },
      nameTextStyle: muted,
      splitLine: { show: grid, lineStyle: { color: "var(--rule)" } },
    });
    return resolve({
      animation: false,
      color: PALETTE.map((name) => `var(--${name})`),
      textStyle: { ...muted, fontFamily: getComputedStyle(document.body).fontFamily },
      grid: { left: 8, right: 16, top: 40, bottom: 8, outerBoundsMode: "same" },
      legend: { top: 0, left: 0, itemWidth: 16, itemHeight: 10, textStyle: muted },
      tooltip: {
        confine: true,
        backgroundColor: "var(--card)",
        borderColor: "var(--rule)",
        textStyle: { color: "var(--ink)", fontSize: 13 },
      },
      visualMap: { textStyle: muted },
      categoryAxis: axis(false),
      timeAxis: axis(false),
      valueAxis: axis(true),
      logAxis: axis(true),
    });
  }

  function paint(element) {
    echarts.getInstanceByDom(element)?.dispose();
    if (!element.clientWidth) return;
    echarts.init(element, theme()).setOption(resolve(builders.get(element)()));
  }

  const sizes = new ResizeObserver((entries) => {
    for (const { target } of entries) {
      const chart = echarts.getInstanceByDom(target);
      if (chart && target.clientWidth) chart.resize();
      else paint(target);
    }
  });

  // `build` returns the option. Drawing on an element again replaces its chart.
  function draw(element, build) {
    const known = builders.has(element);
    builders.set(element, build);
    if (known) paint(element);
    else sizes.observe(element);
  }

  function drawOptions(root) {
    for (const element of root.querySelectorAll("[data-option]")) {
      draw(element, () => JSON.parse(element.dataset.option));
    }
  }

  function forget(root) {
    for (const element of builders.keys()) {
      if (!root.contains(element)) continue;
      sizes.unobserve(element);
      builders.delete(element);
      echarts.getInstanceByDom(element)?.dispose();
    }
  }

  matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => {
    for (const element of builders.keys()) paint(element);
  });
  drawOptions(document);
  return { draw, drawOptions, forget };
})();
