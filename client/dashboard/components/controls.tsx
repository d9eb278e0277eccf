import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { sanitizeText } from "../../../proto/format.ts";
import { refreshViewsNow } from "../data/live.ts";

const ERROR_DISPLAY_MS = 15_000;

export function SelectField<Value extends string>(props: {
  name: string;
  value: Value;
  options: [NoInfer<Value>, string][];
  onChange(value: NoInfer<Value>): void;
}) {
  const { name, value, options, onChange } = props;
  return (
    <label>
      {name}
      <select
        value={value}
        onChange={({ currentTarget }) => onChange(options[currentTarget.selectedIndex]?.[0] ?? value)}
      >
        {options.map(([item, text]) => (
          <option key={item} value={item}>
            {sanitizeText(text)}
          </option>
        ))}
      </select>
    </label>
  );
}

interface ApiButtonProps {
  children: ComponentChildren;
  sendRequest(): Promise<unknown>;
  /** The text of a `confirm` dialog that precedes the request. */
  confirmationText?: string;
  isPrimary?: boolean;
}

/** A button that calls the API, and shows the error message if the call fails. */
export function ApiButton({ children, sendRequest, confirmationText, isPrimary }: ApiButtonProps) {
  const [{ isBusy, errorMessage }, setState] = useState({ isBusy: false, errorMessage: "" });
  useEffect(() => {
    const timer = errorMessage
      ? setTimeout(() => setState({ isBusy: false, errorMessage: "" }), ERROR_DISPLAY_MS)
      : undefined;
    return () => clearTimeout(timer);
  }, [errorMessage]);

  async function handleClick({ currentTarget, detail: clickCount }: MouseEvent & { currentTarget: HTMLElement }) {
    // The second click of a double click may hit a button that has replaced the first.
    if (isBusy || clickCount > 1 || (confirmationText && !confirm(confirmationText))) return;
    const container = currentTarget.closest<HTMLElement>("tr, section");
    setState({ isBusy: true, errorMessage: "" });
    const errorMessage = await sendRequest().then(
      () => "",
      (error) => String(error.message),
    );
    setState({ isBusy: false, errorMessage });
    if (!errorMessage && container) {
      // The button may be removed, so its row or section takes the keyboard focus.
      container.tabIndex = -1;
      container.focus({ preventScroll: true });
    }
    refreshViewsNow();
  }
  return (
    <>
      <button type="button" class={isPrimary ? "primary" : undefined} aria-busy={isBusy} onClick={handleClick}>
        {children}
      </button>
      {errorMessage && (
        <p class="notice" role="alert">
          {errorMessage}
        </p>
      )}
    </>
  );
}
