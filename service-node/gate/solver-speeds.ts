/**
 * Effort a second, from the `solve` benchmark in docs/performance.md. A solve is worth two. The
 * attacker has the fastest native solver that we could run, and the visitor has Firefox ESR.
 */
export const EFFORT_PER_SECOND = { attackerCore: 328, browserCore: 140, browserOnTwoCores: 260 };
