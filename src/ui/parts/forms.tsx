// The pages' forms and their fields.
import { type Child, type FC, type PropsWithChildren, useContext } from 'hono/jsx';
import { CurrentPage } from './blocks.tsx';

interface SelectProps {
  label: string;
  name: string;
  value: string | undefined;
  options: readonly string[];
  wording?(option: string): string;
  /** There is no choice of "Any". */
  required?: boolean;
}

export const Select: FC<SelectProps> = ({ label, name, value, options, wording = String, required }) => (
  <div class="field">
    <label for={name}>{label}</label>
    <select id={name} name={name}>
      {!required && <option value="">Any</option>}
      {[...new Set([...options, value ?? []].flat())].map((option) => (
        <option value={option} selected={option === value}>
          {wording(option)}
        </option>
      ))}
    </select>
  </div>
);

interface InputProps {
  label: string;
  name: string;
  value: string | undefined;
  example: string;
  /** The value was refused. The form's `FormError` gives the reason. */
  faulty?: boolean;
  required?: boolean;
}

export const Input: FC<InputProps> = ({ label, name, value, example, faulty, required }) => (
  <div class="field grow">
    <label for={name}>{label}</label>
    <input
      id={name}
      name={name}
      value={value}
      placeholder={example}
      required={required}
      spellcheck={false}
      autocapitalize="off"
      aria-invalid={faulty ? 'true' : undefined}
      aria-describedby={faulty ? 'fault' : undefined}
    />
  </div>
);

export const FormError: FC<PropsWithChildren> = ({ children }) => (
  <p id="fault" class="notice bad" role="alert">
    {children}
  </p>
);

export const SelectorInput: FC<Pick<InputProps, 'value' | 'faulty'>> = (props) => (
  <Input label="Label selector" name="selector" example="env=prod" {...props} />
);

/** `faulty` is the name of the field that was refused. */
export const PeriodInputs: FC<{ since?: string; until?: string; faulty?: string }> = ({ since, until, faulty }) => (
  <>
    <Input label="Since (UTC)" name="since" value={since} example="2027-03-30 09:00" faulty={faulty === 'since'} />
    <Input label="Before (UTC)" name="until" value={until} example="2027-03-31" faulty={faulty === 'until'} />
  </>
);

interface FilterFormProps {
  /** The page that shows the result, if it is not the current page. */
  action?: string;
  label?: string;
  button?: string;
  /** Why the values were refused, without a full stop. */
  fault?: string | false;
  /** Shown below the fields. */
  notice?: Child;
  /** The form is a card of its own. */
  card?: boolean;
}

/** A form that changes only what a page shows. It passes the `list` parameter on, like the links of a cluster's pages. */
export const FilterForm: FC<PropsWithChildren<FilterFormProps>> = (props) => {
  const { path, query } = useContext(CurrentPage);
  const { action = path, label, button = 'Filter', fault, notice, card, children } = props;
  return (
    <form class={card ? 'card filters' : 'filters'} action={action} aria-label={label}>
      {children}
      {query.list && <input type="hidden" name="list" value={query.list} />}
      <button type="submit">{button}</button>
      {fault && <FormError>{fault}.</FormError>}
      {notice}
    </form>
  );
};
