import { formatInteger, formatPercent, formatUsd } from "../../../../proto/format.ts";
import type { Comparison } from "../../../../proto/reports.ts";
import type { Block } from "../../output/blocks.ts";
import { formatSessionLengthRange } from "./render.ts";
import { formatTimeWindow, renderRegimeNotice } from "./render-regimes.ts";

type Side = Comparison["base"];

const formatSignedPercent = (change: number) => `${change > 0 ? "+" : ""}${formatPercent(change)}`;

export function buildComparisonBlocks({ base, window, mixShift, warning, modelled }: Comparison): Block[] {
  if (base.total.requests + window.total.requests === 0)
    return [`No requests ${formatTimeWindow(base)}, or ${formatTimeWindow(window)}. --since sets the window.`];
  const hasEnoughData = mixShift !== null;
  const formatRelativeChange = (before: number | null | undefined, after: number | null | undefined) =>
    before && after != null ? formatSignedPercent(after / before - 1) : "-";
  const buildBeforeAfterRow = (
    name: string,
    getValue: (side: Side) => number | null | undefined,
    formatValue: (value: number) => string = formatInteger,
  ) => {
    const values = [getValue(base), getValue(window)];
    return [
      name,
      ...values.map((value) => (value == null ? "-" : formatValue(value))),
      ...(hasEnoughData ? [formatRelativeChange(values[0], values[1])] : []),
    ];
  };
  const isPriced = base.total.usd !== null && window.total.usd !== null;
  const [getAmount, formatValue] = isPriced
    ? [(amounts: Side["perRequest"]) => amounts?.usd, formatUsd]
    : [(amounts: Side["perRequest"]) => amounts?.cost, formatInteger];
  const unit = isPriced ? "" : ", in input tokens";
  const sessionLengthRows = base.lengths.map((length, index) => [
    `requests in sessions of ${formatSessionLengthRange(length)}`,
    ...[base, window].map(({ lengths, total }) =>
      formatPercent((lengths[index]?.requests ?? 0) / (total.requests || 1)),
    ),
    "",
  ]);
  return [
    hasEnoughData
      ? `Cost per request changed by ${formatRelativeChange(getAmount(base.perRequest), getAmount(window.perRequest))}, measured.${modelled.likeForLike === null ? "" : ` With the same mix of session lengths it would be ~${formatSignedPercent(modelled.likeForLike)}, modelled.`}`
      : `Too little data to compare: ${warning}.`,
    hasEnoughData && warning && `Warning: ${warning}.`,
    `before: ${formatTimeWindow(base)}\nafter:  ${formatTimeWindow(window)}`,
    {
      headings: ["", ">before", ">after", ...(hasEnoughData ? [">change"] : [])],
      rows: [
        buildBeforeAfterRow(`spent${unit}`, ({ total }) => (isPriced ? total.usd : total.cost), formatValue),
        buildBeforeAfterRow("requests", ({ total }) => total.requests),
        buildBeforeAfterRow("sessions", ({ sessions }) => sessions),
        ...(hasEnoughData
          ? [
              buildBeforeAfterRow(`per request${unit}`, ({ perRequest }) => getAmount(perRequest), formatValue),
              buildBeforeAfterRow(`per session${unit}`, ({ perSession }) => getAmount(perSession), formatValue),
              buildBeforeAfterRow("cache reads per request", ({ perRequest }) => perRequest?.cacheRead),
              buildBeforeAfterRow("output per request", ({ perRequest }) => perRequest?.output),
              buildBeforeAfterRow("median session's requests", ({ medianSession }) => medianSession?.requests),
              ...sessionLengthRows,
            ]
          : []),
      ],
    },
    hasEnoughData && renderRegimeNotice(window, "the time after"),
  ];
}
