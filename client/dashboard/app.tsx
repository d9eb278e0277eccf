import { render } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { ReckonError } from "../../proto/error.ts";
import { formatPercent } from "../../proto/format.ts";
import type { Health } from "../../proto/health.ts";
import { EmptyState, Measured, Modelled, Text } from "./components/elements.tsx";
import { api } from "./data/connection.ts";
import type { LiveData } from "./data/live.ts";
import { refreshViews, subscribeToDaemonEvents, useLiveData } from "./data/live.ts";
import { useLocation } from "./data/location.ts";
import { signIn } from "./data/sign-in.ts";
import { Estimates } from "./pages/estimates.tsx";
import { Explore } from "./pages/explore.tsx";
import { Optimize } from "./pages/optimize.tsx";
import { Overview } from "./pages/overview.tsx";
import { Running } from "./pages/running.tsx";
import { SessionPage } from "./pages/session.tsx";
import { TaskPage } from "./pages/task.tsx";
import { Tuning } from "./pages/tuning.tsx";

const VIEWS = [
  { path: "", name: "Overview", title: "What do your agents cost?", View: Overview },
  { path: "explore", name: "Explore", title: "Where did the money go?", View: Explore },
  { path: "optimize", name: "Optimize", title: "What would cost less?", View: Optimize },
  { path: "running", name: "Running", title: "What is running?", View: Running },
  { path: "estimates", name: "Estimates", title: "Are the estimates any good?", View: Estimates },
  { path: "tuning", name: "Tuning", title: "Is tuning helping?", View: Tuning },
];
const DETAIL_VIEWS = [
  { path: "session", name: "Session", View: SessionPage },
  { path: "task", name: "Task", View: TaskPage },
];
const HEALTH_TIMEOUT_MS = 4000;

/** A daemon that hangs keeps its connections open, so only a timeout detects it. */
const loadHealth = () =>
  new Promise<Health>((resolve, reject) => {
    setTimeout(() => reject(new ReckonError("unreachable", "timed out")), HEALTH_TIMEOUT_MS);
    api.health().then(resolve, reject);
  });

function App() {
  const page = useLocation();
  const health = useLiveData(loadHealth, [], { minIntervalMs: 1000, pollMs: 3000 });
  const detail = page.id ? DETAIL_VIEWS.find(({ path }) => path === page.view) : undefined;
  const mainView = VIEWS.find(({ path }) => path === page.view);
  const view = detail ?? mainView;
  const title = detail ? `${detail.name} ${page.id}` : (mainView?.title ?? "There is no such page");
  const isSynthetic = health.data?.synthetic;
  const heading = useRef<HTMLHeadingElement>(null);

  useEffect(() => heading.current?.focus(), [title]);
  useEffect(() => {
    document.title = `${view?.name ?? "Not found"} · reckon${isSynthetic ? " (synthetic demo)" : ""}`;
  }, [view, isSynthetic]);

  return (
    <>
      {isSynthetic && (
        <aside class="banner">Synthetic demo: every transcript, task and figure here is generated.</aside>
      )}
      <header>
        <strong>reckon</strong>
        <nav aria-label="Views">
          {VIEWS.map((item) => (
            <a key={item.path} href={`#/${item.path}`} aria-current={item === view ? "page" : undefined}>
              {item.name}
            </a>
          ))}
        </nav>
        <p class="key">
          <Measured>measured</Measured> <Modelled>modelled</Modelled>
        </p>
      </header>
      <main>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        <DaemonStatus {...health} />
        {health.error?.code === "unauthorized" ? (
          <EmptyState>
            This tab is not signed in. Run <code>reckon open</code>, or <code>reckon demo</code> for the demo; each link
            works once.
          </EmptyState>
        ) : view ? (
          <view.View key={page.id} {...page} />
        ) : (
          <EmptyState>
            Start from the <a href="#/">overview</a>.
          </EmptyState>
        )}
      </main>
    </>
  );
}

const DaemonStatus = ({ data: health, error }: LiveData<Health>) => (
  <div role="status">
    {error?.code === "unreachable" && (
      <p class="notice">
        The daemon does not answer, so nothing here is live. <code>reckon doctor</code> says why.
      </p>
    )}
    {health?.status === "importing" && (
      <p class="notice progress">
        Reading transcripts{health.import && ` (${formatPercent(health.import.bytesRead / health.import.bytes)})`}; the
        figures are incomplete.
      </p>
    )}
    {health?.settingsErrors.map((message) => (
      <p key={message} class="notice">
        reckon's settings are not in force. <Text>{message}</Text>
      </p>
    ))}
  </div>
);

await signIn(refreshViews);
render(<App />, document.body);
void subscribeToDaemonEvents();
