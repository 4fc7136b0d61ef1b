/** What tor sends first on a connection of this circuit. Nothing, for no circuit. */
export function onCircuit(id) {
  return id === undefined
    ? ''
    : `PROXY TCP6 fc00:dead:beef:4dad::0:${id.toString(16)} ::1 1 80\r\n`;
}
