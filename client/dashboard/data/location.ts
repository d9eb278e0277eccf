import { useEffect, useState } from "preact/hooks";

export type Parameters = Record<string, string | undefined>;

/** All of a view's state: `#/<view>/<id>?<parameters>`. */
export interface PageLocation {
  view: string;
  id: string;
  parameters: Parameters;
}

export function parseLocation(): PageLocation {
  const { pathname, searchParams } = new URL(`http://page/${location.hash.replace(/^#\/*/, "")}`);
  const [, view = "", id = ""] = pathname.split("/");
  return { view, id, parameters: Object.fromEntries(searchParams) };
}

/** Empty parameters are omitted. */
export function buildHref(path: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams(
    Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return `#/${path}${query.size > 0 ? `?${query}` : ""}`;
}

/** A link to the current view, with some parameters replaced. */
export function buildCurrentViewHref(changes: Parameters): string {
  const { view, id, parameters } = parseLocation();
  return buildHref(id ? `${view}/${id}` : view, { ...parameters, ...changes });
}

export function setUrlParameters(changes: Parameters): void {
  location.hash = buildCurrentViewHref(changes);
}

export function useLocation(): PageLocation {
  const [current, setCurrent] = useState(parseLocation);
  useEffect(() => {
    const handleHashChange = () => setCurrent(parseLocation());
    addEventListener("hashchange", handleHashChange);
    return () => removeEventListener("hashchange", handleHashChange);
  }, []);
  return current;
}
