/** The scenarios that `SCENARIO` names, with commas between them, or else all. */
export function chosen<Scenario>(all: Record<string, Scenario>): [string, Scenario][] {
  const names = process.env.SCENARIO?.split(',').filter(Boolean) ?? [];
  if (names.length === 0) return Object.entries(all);
  return names.map((name) => {
    const scenario = all[name];
    if (scenario !== undefined) return [name, scenario];
    throw new Error(`there is no scenario "${name}"; there are: ${Object.keys(all).join(', ')}`);
  });
}
