import uPlot from "uplot";
import { formatCompact, formatInteger } from "../../../proto/format.ts";
import { computeTimeTicks, formatTimeTicks } from "./time-ticks.ts";

export interface Series {
  name: string;
  /** The name of a colour in app.css. */
  colour: string;
  shape: "dots" | "rings" | "bars" | "line" | "dashes";
  values: (number | null)[];
}

export interface ChartMark {
  at: number;
  text: string;
  colour: string;
}

export interface ChartProps {
  /** The text alternative for screen readers. */
  label: string;
  x: { name: string; values: number[]; kind: "time" | "date" | "log" | "count" | "amount"; range?: [number, number] };
  y: { name: string; kind: "log" | "linear" | "dollars"; range?: [number, number] };
  series: Series[];
  marks?: ChartMark[];
  /** Horizontal lines, such as a median over a period. */
  levels?: { from: number; to: number; value: number }[];
  /** The caption and link of a point. One with an empty caption is padding. */
  formatCaption(index: number): string;
  getPointHref?(index: number): string | undefined;
}

export const CHART_HEIGHT = 280;
const Y_AXIS_WIDTH = 60;
const FONT = "12px system-ui, sans-serif";

const getThemeColor = (name: string) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function buildPlotOptions(
  { x, y, series, marks = [], levels = [] }: ChartProps,
  width: number,
  onHoverIndexChange: (index: number | null) => void,
): uPlot.Options {
  const buildAxis = (label: string, isLog: boolean): uPlot.Axis => ({
    ...{ label: label || undefined, font: FONT, labelFont: FONT, labelSize: 20, stroke: getThemeColor("soft") },
    grid: { stroke: getThemeColor("line"), width: 1 },
    ticks: { show: false },
    ...(isLog && { splits: (_, __, min, max) => computeLogTicks(min, max), filter: (_, splits) => splits }),
  });
  const amountAxis: uPlot.Axis = {
    values: (_, splits) => splits.map((value) => (value === null ? "" : formatCompact(value))),
  };
  const countAxis = { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] };
  const timeAxis: uPlot.Axis = {
    splits: (plot, _, min, max) => computeTimeTicks(min, max, plot.width - Y_AXIS_WIDTH, x.kind === "date"),
    values: (_, splits) => formatTimeTicks(splits),
  };
  const dollarAxis: uPlot.Axis = { values: (_, splits) => formatDollarTicks(splits) };
  const shapes = new Set(series.map(({ shape }) => shape));
  const isScatter = shapes.has("dots") && !shapes.has("line");
  return {
    width,
    height: CHART_HEIGHT,
    ms: 1,
    padding: [22, 16, 0, 0],
    legend: { show: false },
    cursor: {
      drag: { x: false },
      y: false,
      x: !isScatter,
      points: { show: isScatter || undefined },
      dataIdx: isScatter ? findNearestPointIndex : undefined,
    },
    scales: {
      x: { time: false, distr: x.kind === "log" ? 3 : 1, range: x.range },
      y: { distr: y.kind === "log" ? 3 : 1, range: y.range ?? ((_, __, max) => [0, (max || 1) * 1.05]) },
    },
    axes: [
      {
        ...buildAxis(x.name, x.kind === "log"),
        ...{ time: timeAxis, date: timeAxis, log: amountAxis, amount: amountAxis, count: countAxis }[x.kind],
        gap: 8,
        size: x.name ? 28 : 44,
        ...(shapes.has("bars") && { grid: { show: false } }),
      },
      {
        ...buildAxis(y.name, y.kind === "log"),
        ...(y.kind === "dollars" ? dollarAxis : amountAxis),
        size: Y_AXIS_WIDTH,
      },
    ],
    series: [{}, ...series.map(getSeriesStyle)],
    // Each layer of a stack holds the sum so far, and is cut off at the one below.
    bands: series.flatMap(({ shape }, index) =>
      shape === "bars" && series[index - 1]?.shape === "bars"
        ? [{ series: [index + 1, index] as [number, number] }]
        : [],
    ),
    hooks: {
      draw: [(plot) => drawVerticalMarks(plot, marks), (plot) => drawHorizontalLines(plot, levels)],
      // uPlot also calls this when it first draws, which must not clear the active point.
      setCursor: [({ cursor }) => cursor.event && onHoverIndexChange(findHoveredIndex(cursor))],
    },
  };
}

/** All ticks have the same number of decimals: none, or at least two. */
function formatDollarTicks(ticks: number[]): string[] {
  const digits =
    [0, 2, 3].find((count) => ticks.every((usd) => Math.abs(usd - Number(usd.toFixed(count))) < 1e-9)) ?? 4;
  return ticks.map((usd) => `$${digits === 0 ? formatInteger(usd) : usd.toFixed(digits)}`);
}

/** The ticks of a log axis: 1, 2 and 5 times each power of ten, or only the powers where there would be too many. */
function computeLogTicks(min: number, max: number): number[] {
  const steps = max / min > 1000 ? [1] : [1, 2, 5];
  const ticks = Array.from({ length: 12 }, (_, power) => steps.map((step) => step * 10 ** power));
  return ticks.flat().filter((value) => value >= min && value <= max);
}

const findHoveredIndex = ({ idxs }: uPlot.Cursor): number | null => idxs?.find((index) => index !== null) ?? null;

/** In a scatter, the point nearest the pointer, and not just the nearest column. */
function findNearestPointIndex(plot: uPlot, series: number): number | null {
  const { left = 0, top = 0 } = plot.cursor;
  let nearest = { distance: 30, index: -1, series: -1 };
  plot.data.forEach((values, seriesIndex) => {
    if (seriesIndex === 0 || !plot.series[seriesIndex]?.points?.show) return;
    Array.from(values).forEach((value, index) => {
      if (value == null) return;
      const distance = Math.hypot(plot.valToPos(plot.data[0][index] ?? 0, "x") - left, plot.valToPos(value, "y") - top);
      if (distance < nearest.distance) nearest = { distance, index, series: seriesIndex };
    });
  });
  return nearest.index >= 0 && (series === 0 || series === nearest.series) ? nearest.index : null;
}

function getSeriesStyle({ colour, shape }: Series): uPlot.Series {
  const stroke = getThemeColor(colour);
  if (shape === "bars")
    return { fill: stroke, width: 0, paths: uPlot.paths.bars?.({ size: [0.8, 48] }), points: { show: false } };
  if (shape === "line") return { stroke, width: 2, spanGaps: true, points: { size: 5, space: 12, fill: stroke } };
  if (shape === "dashes") return { stroke, width: 1.5, dash: [6, 5], spanGaps: true, points: { show: false } };
  const fill = shape === "dots" ? stroke : "transparent";
  return { stroke, paths: () => null, points: { show: true, size: 8, width: 1.5, fill } };
}

function drawVerticalMarks(plot: uPlot, marks: ChartMark[]): void {
  const { ctx, bbox } = plot;
  const scale = uPlot.pxRatio;
  ctx.save();
  Object.assign(ctx, {
    font: `${12 * scale}px system-ui, sans-serif`,
    textAlign: "center",
    textBaseline: "bottom",
    lineWidth: scale,
  });
  ctx.setLineDash([]);
  // Where labels would overlap, the one that is earlier in `marks` is drawn.
  const drawnLabels: { centerX: number; halfWidth: number }[] = [];
  for (const { at, text, colour } of marks) {
    const left = Math.round(plot.valToPos(at, "x", true));
    if (left < bbox.left || left > bbox.left + bbox.width) continue;
    ctx.strokeStyle = ctx.fillStyle = getThemeColor(colour);
    ctx.beginPath();
    ctx.moveTo(left, bbox.top);
    ctx.lineTo(left, bbox.top + bbox.height);
    ctx.stroke();
    const halfWidth = ctx.measureText(text).width / 2;
    const centerX = Math.min(left, ctx.canvas.width - halfWidth);
    if (drawnLabels.some((other) => Math.abs(other.centerX - centerX) < other.halfWidth + halfWidth + 4 * scale))
      continue;
    ctx.fillText(text, centerX, bbox.top - 3 * scale);
    drawnLabels.push({ centerX, halfWidth });
  }
  ctx.restore();
}

function drawHorizontalLines(plot: uPlot, levels: NonNullable<ChartProps["levels"]>): void {
  plot.ctx.save();
  plot.ctx.fillStyle = getThemeColor("ink");
  for (const { from, to, value } of levels) {
    const left = Math.max(plot.bbox.left, plot.valToPos(from, "x", true));
    const width = Math.max(0, plot.valToPos(to, "x", true) - left);
    plot.ctx.fillRect(left, plot.valToPos(value, "y", true) - uPlot.pxRatio, width, 2 * uPlot.pxRatio);
  }
  plot.ctx.restore();
}
