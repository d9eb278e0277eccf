import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { sanitizeText } from "../../../proto/format.ts";
import type { ChartProps } from "./plot-options.ts";
import { buildPlotOptions, CHART_HEIGHT } from "./plot-options.ts";

const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");

const INDEX_STEP_BY_KEY: Record<string, number> = {
  ...{ ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10 },
  ...{ Home: -Infinity, End: Infinity },
};

/** The arrow keys move through its points, and Enter opens one. */
export function Chart(props: ChartProps) {
  const { label, x, y, series, marks, levels, formatCaption, getPointHref } = props;
  const container = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  // A live update can insert points, so the active one is tracked by key and not by index.
  const pointKeys = x.values.map((value, index) => getPointHref?.(index) ?? value);
  const [activeKey, setActiveKey] = useState<string | number>();
  const activeIndex = activeKey === undefined ? -1 : pointKeys.indexOf(activeKey);
  const caption = activeIndex < 0 ? "" : formatCaption(activeIndex);

  useLayoutEffect(() => {
    const element = container.current;
    if (!element) return;
    const setActiveIndex = (index: number | null) => setActiveKey(index === null ? undefined : pointKeys[index]);
    const drawChart = () => {
      plot.current?.destroy();
      const data: uPlot.AlignedData = [x.values, ...series.map(({ values }) => values)];
      plot.current = new uPlot(buildPlotOptions(props, element.clientWidth, setActiveIndex), data, element);
    };
    drawChart();
    // uPlot computes its scales in a microtask.
    if (caption) queueMicrotask(() => moveCursor(activeIndex));
    const observer = new ResizeObserver(() => {
      if (plot.current?.width !== element.clientWidth)
        plot.current?.setSize({ width: element.clientWidth, height: CHART_HEIGHT });
    });
    observer.observe(element);
    darkSchemeQuery.addEventListener("change", drawChart);
    return () => {
      observer.disconnect();
      darkSchemeQuery.removeEventListener("change", drawChart);
      plot.current?.destroy();
      plot.current = undefined;
    };
  }, [JSON.stringify([x, y, series, marks, levels, pointKeys])]);

  function moveCursor(index: number): void {
    const value = series.map(({ values }) => values[index]).find((candidate) => candidate != null) ?? 0;
    plot.current?.setCursor({
      left: plot.current.valToPos(x.values[index] ?? 0, "x"),
      top: plot.current.valToPos(value, "y"),
    });
  }

  /** A click navigates to the link of the point in the caption. */
  function openActivePoint(): void {
    const href = caption ? getPointHref?.(activeIndex) : undefined;
    if (href) location.hash = href;
  }

  function handleKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter") openActivePoint();
    const step = INDEX_STEP_BY_KEY[event.key];
    if (step === undefined || !plot.current) return;
    event.preventDefault();
    const indexes = [...x.values.keys()].filter((index) => formatCaption(index) !== "");
    const position = Math.max(0, Math.min(indexes.length - 1, indexes.indexOf(activeIndex) + step));
    const index = indexes[position] ?? 0;
    moveCursor(index);
    setActiveKey(pointKeys[index]);
  }

  return (
    <figure>
      <div
        ref={container}
        class={getPointHref && caption ? "chart linked" : "chart"}
        role="slider"
        tabIndex={0}
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={x.values.length - 1}
        aria-valuenow={Math.max(0, activeIndex)}
        aria-valuetext={caption || "Use the arrow keys to read each point"}
        onClick={openActivePoint}
        onKeyDown={handleKeyDown}
      />
      <figcaption>
        <ul class="legend">
          {series.map(({ name, colour, shape }) => (
            <li key={name}>
              <i class={shape} style={{ color: `var(--${colour})` }} />
              <bdi>{sanitizeText(name)}</bdi>
            </li>
          ))}
        </ul>
        <p class="caption">{sanitizeText(caption)}</p>
      </figcaption>
    </figure>
  );
}

/** A padded log-axis range around positive values. */
export const computeLogRange = (values: number[]): [number, number] => [
  Math.min(...values) / 1.5,
  Math.max(...values) * 1.5,
];

/** A padded time-axis range. */
export function computeTimeRange(times: number[], minMarginMs: number): [number, number] {
  const [from, to] = [Math.min(...times), Math.max(...times)];
  const margin = Math.max(minMarginMs, (to - from) * 0.02);
  return [from - margin, to + margin];
}
