// What Python sends. A part that a trace lacks is null, and gets no panel.

type Values = (number | null)[];
type Terms = [term: string, meaning: string][];
type Point = [x: number, y: number];

/** These three are adaptviz/chart.py's, through `chart_data` in axes.py. */
export interface Axis {
  title: string;
  range: [number, number];
  ticks: [number, string][];
  places: number[];
}

export interface Series {
  name: string;
  values: Values;
  style: "line" | "curve" | "dash" | "dot" | "bar" | "tally";
  color: string;
  x?: number[];
  dash?: string;
  marker?: string;
  size?: number;
  band?: [Values, Values];
  interval?: [Values, Values];
  x_interval?: [Values, Values];
  hover?: string[];
  group?: string;
  shown?: "unnamed" | "hidden";
}

export interface Chart {
  name: string;
  title: string;
  caption: string;
  formulas: string[];
  series: Series[];
  x: Axis | null;
  y: Axis;
  terms?: Terms;
}

export interface Heading {
  name: string;
  title: string;
  caption: string;
  terms?: Terms;
}

/** `Headline` in wording.py. */
export interface Ending {
  answer: string;
  detail: string;
  warnings: string[];
  notes: string[];
  lead: string;
}

/** `_positions` in viewer.py. Tables are [steps][positions]. */
export interface Positions {
  names: string[];
  answers: string[];
  stops: number[];
  clues: boolean[];
  labels: (string | null)[];
  first: number;
  matches: number[];
  subjects: string[];
  charts: string;
  settling: Chart;
  text?: Heading;
  table?: Heading;
  guesses?: number[][];
  chances?: number[][];
  board?: Heading;
  grid?: [number, number];
  block?: number;
  standing?: number[][];
  standing_chances?: number[][];
}

/** One trace: `_side` in viewer.py. Attention is [steps][objects], or [steps][rows][columns]. */
export interface Side {
  title: string;
  name: string;
  model: string;
  rule: string;
  ruleMeaning: string;
  color: string;
  question: string;
  steps: number;
  stop: number;
  endings: Record<number, Ending>;
  guesses: string[];
  differences: string[];
  stepAxis: Axis;
  costAxis: (Axis & { amounts: string[]; meaning: string }) | null;
  seen: Heading | null;
  listed: Heading | null;
  words: string[];
  wordAttention: number[][] | null;
  picture: { url: string; size: Point; dim: number; strong: number } | null;
  objects: { name: string; outline: Point[]; confidence: number }[];
  removed: { name: string; outline: Point[] }[];
  order: number[];
  solid: boolean;
  attention: any[][] | null;
  light: any[][] | null;
  matches: number[][] | null;
  charts: Chart[];
  coins: { gates: number[]; seed: string; key: string; coinChart: number; coinSeries: number } | null;
  credit: {
    heading: Heading;
    poles: [string, string];
    colors: [string, string];
    checks: string[];
    words: number[][] | null;
    objects: number[][] | null;
    attributes: Record<string, number[][]>;
    maps: string[];
    frame: [number, number, number, number] | null;
  } | null;
  positions: Positions | null;
  /** Added in the browser. */
  painter?: ReturnType<typeof import("./picture.js").makePainter>;
}

/** What the URL keeps: each from 1, or null. */
export interface State {
  step?: number | null;
  flip?: number | null;
  position?: number | null;
  costs?: number | null;
}

export interface Options {
  state?: State;
  onChange?: (state: State) => void;
  showQuestion?: boolean;
  /** Shrink the first panels until they end within the window. */
  fit?: boolean;
  onPick?: (object: number) => void;
  onCover?: (box: number[]) => void;
  /** Claims arrow keys that another control would get. */
  arrowsFree?: (event: any) => unknown;
}

/** One training run: `_side` in training_runs.py. The first axis of each table counts the records. */
export interface Run {
  name: string;
  color: string;
  about: string;
  notes: string[];
  updates: number[];
  groups: string[];
  sizes: number[];
  stops: number[][][];
  groupMeans: number[][];
  meanSteps: number[];
  medianStop: number[];
  accuracy: Values;
  gates: Chart;
  series: Values[][];
}
