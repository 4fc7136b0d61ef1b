export interface RedisAddress {
  /** Where it is, without the credentials, so it may be logged. */
  name: string;
  socket: { path: string } | { host: string; port: number };
  usesTls: boolean;
  user: string;
  password: string;
  database: number;
}

const FORMS =
  'redis://[USER:PASSWORD@]HOST[:PORT][/DB], the same with rediss:, or unix:PATH[?user=&password=&db=]';

/** Its errors never quote the URL, which may hold a password. */
export function parseRedisUrl(text: string): RedisAddress {
  let address: RedisAddress | undefined;
  try {
    const url = new URL(text);
    if (url.hash === '') address = url.protocol === 'unix:' ? onUnixSocket(url) : onTcp(url);
  } catch {}
  if (address === undefined) {
    throw new Error(`the store must be ${FORMS}, with any password percent-encoded`);
  }
  if ('host' in address.socket && /\.onion\.?$/i.test(address.socket.host)) {
    throw new Error('the store cannot be an onion address: forward a local port to it');
  }
  return address;
}

function onTcp(url: URL): RedisAddress | undefined {
  const { protocol, hostname, pathname, search } = url;
  if (!/^rediss?:$/.test(protocol) || hostname === '') return undefined;
  if (!/^(\/\d{0,5})?$/.test(pathname) || search !== '') return undefined;
  const port = Number(url.port || 6379);
  return {
    name: `${protocol}//${hostname}:${port}`,
    socket: { host: decodeURIComponent(hostname).replace(/^\[|\]$/g, ''), port },
    usesTls: protocol === 'rediss:',
    user: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
    database: Number(pathname.slice(1)),
  };
}

function onUnixSocket({ host, pathname, searchParams }: URL): RedisAddress | undefined {
  const { user = '', password = '', db = '0', ...unknown } = Object.fromEntries(searchParams);
  if (host !== '' || pathname === '') return undefined;
  if (!/^\d{1,5}$/.test(db) || Object.keys(unknown).length > 0) return undefined;
  return {
    name: `unix:${pathname}`,
    socket: { path: decodeURIComponent(pathname) },
    usesTls: false,
    user,
    password,
    database: Number(db),
  };
}
