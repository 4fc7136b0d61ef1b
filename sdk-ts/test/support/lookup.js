import * as sdk from '#sdk/lookup/lookup.js';

/** A lookup's result, over the transports that `connect` gives. */
export async function lookUp(address, settings, connect, clock) {
  return (await sdk.lookUp(address, settings, { connect, close() {} }, clock)).result;
}
