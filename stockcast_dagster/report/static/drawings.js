// The report's charts. Each takes the series on show and the values in its element, and returns an
// ECharts option. NaN is a missing figure.
const drawings = (() => {
  const [INK, MUTED, FAINT, CARD, BLUE, ORANGE] = "ink muted faint card blue orange"
    .split(" ")
    .map((name) => `var(--${name})`);
  const DIAMOND = { symbol: "diamond", symbolSize: 12, itemStyle: { color: ORANGE, opacity: 1 } };

  const line = (name, data, color, style = {}) => ({
    type: "line",
    name,
    data,
    color,
    symbol: "circle",
    showSymbol: data.length < 10,
    lineStyle: { width: 1.4, ...style },
    emphasis: { disabled: true },
  });
  const lineKey = (name) => ({ name, itemStyle: { opacity: 0 } });
  const boxKey = (name) => ({ name, icon: "roundRect" });
  const rule = (at) => ({
    silent: true,
    symbol: "none",
    label: { show: false },
    lineStyle: { color: MUTED },
    data: [at],
  });
  const logErrors = ({ forecast, actual }) => forecast.map((f, row) => Math.log(f / actual[row]));

  function band(name, lower, upper, opacity) {
    const stacked = { stack: name, stackStrategy: "all", symbol: "none", z: 1 };
    const widths = upper.map((value, row) => value - lower[row]);
    return [
      { ...line("", lower, BLUE, { opacity: 0 }), ...stacked },
      {
        ...line(name, widths, BLUE, { opacity: 0 }),
        ...stacked,
        areaStyle: { opacity },
        itemStyle: { opacity: 2 * opacity },
      },
    ];
  }

  function banded(rows) {
    const { date, actual, forecast, lower_80, upper_80, lower_95, upper_95 } = rows;
    const range = (low, high) =>
      isNaN(low) ? "–" : `${format.price(low)} to ${format.price(high)}`;
    return timeline.option({
      dates: date,
      // With under six pixels a day, the lines hide the bands.
      zoom: { startValue: Math.max(0, date.length - Math.round(Math.min(innerWidth, 1200) / 6)) },
      legend: [lineKey("Actual"), lineKey("Forecast"), boxKey("80%"), boxKey("95%")],
      series: [
        line("Actual", actual, INK),
        line("Forecast", forecast, ORANGE, { type: [4, 2] }),
        ...band("95%", lower_95, upper_95, 0.14),
        ...band("80%", lower_80, upper_80, 0.26),
      ],
      describe: (row) => [
        ["Actual", format.price(actual[row])],
        ["Forecast", format.price(forecast[row])],
        ["80% range", range(lower_80[row], upper_80[row])],
        ["95% range", range(lower_95[row], upper_95[row])],
      ],
    });
  }

  function candles({ prices, period }, windows) {
    const { date, open, high, low, close } = prices;
    const whole = (row) => !isNaN(open[row] + high[row] + low[row]);
    const bars = date.map((_, k) => (whole(k) ? [open[k], close[k], low[k], high[k]] : "-"));
    const chosen = windows.find((each) => each.period === period && each.test_start);
    const [first, last] = chosen ? [chosen.test_start, chosen.end].map((d) => date.indexOf(d)) : [];
    const margin = Math.max(20, Math.round((last - first) / 3));
    const role = (each, day) => {
      if (day < each.start || day > each.end) return undefined;
      return each.test_start && day >= each.test_start ? "test" : "training";
    };
    const lanes = windows.flatMap((each, lane) =>
      Object.entries({ training: 2, test: 9 }).map(([part, width]) => {
        const points = date.map((day) => (role(each, day) === part ? lane : NaN));
        const color = each === chosen ? BLUE : FAINT;
        return {
          ...line("", points, color, { width }),
          xAxisIndex: 1,
          yAxisIndex: 1,
          symbol: "none",
        };
      }),
    );
    const option = timeline.option({
      dates: date,
      zoom: {
        xAxisIndex: [0, 1],
        startValue: chosen ? Math.max(0, first - margin) : 0,
        endValue: Math.min(date.length - 1, chosen ? last + margin : Infinity),
      },
      series: [
        {
          // The line joins the closes wherever a bar has no candle.
          ...line("Close", close, INK, { opacity: bars.includes("-") ? 1 : 0, width: 1 }),
          showSymbol: false,
          markArea: chosen && {
            silent: true,
            itemStyle: { color: BLUE, opacity: 0.09 },
            data: [[{ xAxis: chosen.test_start }, { xAxis: chosen.end }]],
          },
        },
        {
          type: "candlestick",
          data: bars,
          barMaxWidth: 16,
          large: false,
          progressive: 0,
          itemStyle: { color: CARD, borderColor: BLUE, color0: ORANGE, borderColor0: ORANGE },
        },
        ...lanes,
      ],
      describe: (row) => [
        ...Object.entries({ Open: open, High: high, Low: low, Close: close })
          .filter(([, values]) => !isNaN(values[row]))
          .map(([name, values]) => [name, format.price(values[row])]),
        ...windows.map((each) => [each.period, role(each, date[row])]).filter(([, part]) => part),
      ],
    });
    const [height, sides] = [20 * windows.length, { left: 84, right: 16, outerBoundsMode: "none" }];
    return {
      ...option,
      grid: [
        { ...sides, top: 12, bottom: 68 + height },
        { ...sides, bottom: 38, height },
      ],
      xAxis: [option.xAxis, { type: "category", data: date, gridIndex: 1, show: false }],
      yAxis: [
        option.yAxis,
        {
          type: "category",
          data: windows.map((each) => each.period),
          gridIndex: 1,
          inverse: true,
          axisLine: { show: false },
          axisLabel: { interval: 0, width: 76, overflow: "truncate" },
        },
      ],
    };
  }

  function errors({ forecasts }) {
    const values = logErrors(forecasts);
    return timeline.option({
      dates: forecasts.date,
      tick: format.percentTick,
      series: [{ type: "bar", data: values, color: MUTED, barMinWidth: 1, barMaxWidth: 12 }],
      describe: (row) => [["Error", format.percent(values[row])]],
    });
  }

  function gain({ forecasts, baseline }) {
    const theirs = baseline ? logErrors(baseline).map((error) => error ** 2) : [];
    const total = theirs.reduce((sum, loss) => sum + loss, 0);
    let saved = 0;
    const values = logErrors(forecasts).map(
      (error, k) => (saved += theirs[k] - error ** 2) / total,
    );
    return timeline.option({
      dates: forecasts.date,
      tick: format.percentTick,
      series: [{ ...line("Gain", values, BLUE), markLine: rule({ yAxis: 0 }) }],
      describe: (row) => [["Gain so far", format.percent(values[row])]],
    });
  }

  function breaches({ risk }) {
    const { date, log_return, var_99, breach } = risk;
    const hits = log_return.map((value, row) => (breach[row] === 1 ? value : NaN));
    return timeline.option({
      dates: date,
      tick: format.percentTick,
      legend: [boxKey("Return"), lineKey("Value at risk"), "Breach"],
      series: [
        { type: "bar", name: "Return", data: log_return, color: FAINT, barMinWidth: 1 },
        line("Value at risk", var_99, BLUE),
        { type: "scatter", name: "Breach", data: hits, z: 5, ...DIAMOND },
      ],
      describe: (row) => [
        [breach[row] === 1 ? "Return (a breach)" : "Return", format.percent(log_return[row])],
        ["Value at risk", format.percent(var_99[row])],
      ],
    });
  }

  function volatility({ risk }) {
    return timeline.option({
      dates: risk.date,
      tick: format.percentTick,
      legend: [lineKey("Realized"), lineKey("Forecast")],
      series: [
        line("Realized", risk.realized, FAINT, { width: 1 }),
        line("Forecast", risk.volatility, BLUE, { width: 2 }),
      ],
      describe: (row) => [
        ["Realized", format.percent(risk.realized[row])],
        ["Forecast", format.percent(risk.volatility[row])],
      ],
    });
  }

  const loss = (_, { epoch, ...curves }) => ({
    legend: { data: Object.keys(curves).map(lineKey) },
    tooltip: { trigger: "axis" },
    xAxis: { type: "category", data: epoch, name: "Epoch", nameLocation: "middle", nameGap: 24 },
    yAxis: { scale: true, splitNumber: 3 },
    series: Object.entries(curves).map(([name, values], k) =>
      k ? line(name, values, ORANGE, { type: [4, 2] }) : line(name, values, BLUE),
    ),
  });

  function shift(_, { periods, models, measure }) {
    const isRatio = measure === "relative_rmse";
    const [ideal, room, written] = isRatio ? [1, 0.01, format.ratio] : [0.95, 0.05, format.percent];
    const pairs = models.map((row) => [row[measure], row[`${measure}_crash`]]);
    const dots = (k, style) => ({
      type: "scatter",
      name: periods[k],
      data: pairs.map((pair, row) => [pair[k], row]),
      ...style,
    });
    const links = pairs.flatMap(([from, to], row) => [
      [from, row],
      [to, row],
      [null, row],
    ]);
    // The axis keeps some room on either side of the ideal, so that a tiny gap looks tiny.
    const reach = [ideal - room, ideal + room, ...pairs.flat().filter((value) => value !== null)];
    return {
      legend: { data: periods, selectedMode: false, itemWidth: 11, itemHeight: 11 },
      grid: { top: 32, left: 0 },
      tooltip: {
        trigger: "axis",
        axisPointer: { axis: "y", type: "shadow" },
        formatter: ([{ axisValue }]) => {
          const pair = pairs[models.findIndex((row) => row.model === axisValue)];
          return timeline.tip([["", axisValue], ...periods.map((p, k) => [p, written(pair[k])])]);
        },
      },
      xAxis: {
        min: Math.floor(Math.min(...reach) * 100 + 1e-6) / 100,
        max: Math.ceil(Math.max(...reach) * 100 - 1e-6) / 100,
        splitNumber: 4,
        axisLabel: { formatter: isRatio ? written : format.percentTick },
      },
      yAxis: {
        type: "category",
        inverse: true,
        data: models.map((row) => row.model),
        axisLine: { show: false },
      },
      series: [
        {
          ...line("", links, FAINT, { width: 2 }),
          symbol: "none",
          z: 1,
          markLine: rule({ xAxis: ideal }),
        },
        dots(0, { symbolSize: 11, itemStyle: { color: BLUE, opacity: 1 } }),
        dots(1, DIAMOND),
      ],
    };
  }

  const forecasts = (shown) => banded(shown.forecasts);
  const record = (shown) => banded(shown.record);
  return {
    overTime: { candles, forecasts, errors, gain, breaches, volatility, record },
    other: { loss, shift },
  };
})();
