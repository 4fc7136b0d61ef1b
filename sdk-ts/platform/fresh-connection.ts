import { type Dispatcher, getGlobalDispatcher } from 'undici';

/**
 * Gives each request a new connection. It goes by the program's own dispatcher, which may be a proxy
 * that must not be bypassed. That keeps a pool for each spelling of an origin, and no connection in
 * the pool for this spelling outlasts its request.
 */
export const freshConnections: Pick<Dispatcher, 'dispatch'> = {
  dispatch: (options, handler) =>
    getGlobalDispatcher().dispatch(
      { ...options, origin: new URL('/', options.origin).href, reset: true },
      handler,
    ),
};
