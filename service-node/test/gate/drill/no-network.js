// Loaded before the command. Its first try to connect or to look up a name ends it with status 99.

import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';

const end = () => process.exit(99);
Socket.prototype.connect = end;
dns.lookup = end;
dns.promises.lookup = end;
syncBuiltinESMExports();
