// What a pair of thresholds would have made of the held-out scores.

/** Give the shares of each kind of mistake. One is null if there are no scores to tell it from. */
export function outcomes({ right, wrong, untaught }, { accept, reject }) {
  const from = (scores, least) => scores.filter((score) => score >= least).length;
  const taught = [...right, ...wrong];
  const share = (part, whole) => (whole.length ? part / whole.length : null);
  return {
    misses: share(taught.length - from(right, accept), taught),
    misnamed: share(from(wrong, accept), taught),
    falseAccepts: share(from(untaught, accept), untaught),
    uncertain: share(from(taught, reject) - from(taught, accept), taught),
  };
}
