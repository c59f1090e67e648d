// What the charts over dates share: axes, zoom, values on hover, and the same by keyboard.
const format = (() => {
  const written = (options) => {
    const writer = new Intl.NumberFormat("en-US", options);
    return (value) => (Number.isFinite(value) ? writer.format(value) : "–");
  };
  const places = (count) => ({ minimumFractionDigits: count, maximumFractionDigits: count });
  const large = written(places(2));
  const small = written({ minimumSignificantDigits: 5, maximumSignificantDigits: 5 });
  return {
    price: (value) => (Math.abs(value) < 10 ? small : large)(value),
    ratio: written(places(3)),
    percent: written({ style: "percent", ...places(2) }),
    percentTick: written({ style: "percent", maximumFractionDigits: 2 }),
  };
})();

const timeline = (() => {
  // Built from nodes, so that no name in it is ever read as HTML.
  function tip(pairs) {
    const box = document.createElement("div");
    box.className = "tip";
    for (const text of pairs.flat()) {
      box.appendChild(document.createElement("span")).textContent = `${text} `;
    }
    return box;
  }

  // `describe` gives a row's values as pairs of a name and its text.
  function option({ dates, series, describe, legend = [], tick, zoom = {} }) {
    return {
      grid: { left: 0, right: 8, top: legend.length ? 30 : 6, bottom: 38 },
      legend: { show: legend.length > 0, data: legend, selectedMode: false },
      xAxis: {
        type: "category",
        data: dates,
        axisLine: { onZero: false },
        axisLabel: { alignMaxLabel: dates.length > 20 ? "right" : "center", textMargin: [0, 16] },
      },
      yAxis: { scale: true, splitNumber: 5, axisLabel: tick ? { formatter: tick } : {} },
      tooltip: {
        trigger: "axis",
        axisPointer: { axis: "x" },
        formatter: ([{ axisValue }]) =>
          tip([["", axisValue], ...describe(dates.indexOf(axisValue))]),
      },
      dataZoom: [
        {
          type: "slider",
          bottom: 8,
          height: 22,
          brushSelect: false,
          showDetail: false,
          minValueSpan: 4,
          handleSize: "120%",
          borderColor: "var(--rule)",
          fillerColor: "rgba(90, 150, 200, 0.15)",
          ...zoom,
        },
      ],
      series,
    };
  }

  // Left and right move along the days, and + and - zoom around the day in view.
  function steer(event) {
    const chart = echarts.getInstanceByDom(event.currentTarget);
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -20, PageDown: 20 }[event.key] ?? 0;
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key] ?? 1;
    if (!chart || event.ctrlKey || event.metaKey || event.altKey || (!step && factor === 1)) return;
    event.preventDefault();
    const { dataZoom, xAxis, tooltip } = chart.getOption();
    const { startValue, endValue } = dataZoom[0];
    const last = xAxis[0].data.length - 1;
    const clamp = (value, low, high) => Math.max(low, Math.min(high, Math.round(value)));
    const row = clamp(clamp(chart.row ?? endValue, startValue, endValue) + step, 0, last);
    const span = clamp((endValue - startValue) * factor, Math.min(4, last), last);
    const start = clamp(clamp(row - (row - startValue) * factor, row - span, row), 0, last - span);
    chart.row = row;
    chart.dispatchAction({ type: "dataZoom", startValue: start, endValue: start + span });
    const x = chart.convertToPixel({ xAxisIndex: 0 }, row);
    chart.dispatchAction({ type: "showTip", x, y: 100 });
    const shown = tooltip[0].formatter([{ axisValue: xAxis[0].data[row] }]);
    document.getElementById("spoken").textContent = shown.textContent;
  }

  function allowKeys(element) {
    element.tabIndex = 0;
    element.role = "application";
    element.ariaDescription = "Arrow keys read each day. Plus and minus zoom.";
    element.addEventListener("keydown", steer);
  }

  return { option, tip, allowKeys };
})();
