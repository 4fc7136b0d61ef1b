/**
 * nginx as a careful operator would set it before this site. A circuit may have a browser's six
 * requests open, which leaves two workers free, and a quarter of the site's rate. Without PROXY lines
 * all visitors count as one, and get the whole rate and a queue of under two seconds.
 *
 * Bodies and responses are buffered, as they are by default. The download never ends, so it fills
 * any buffer, and a small one spares the disk.
 */
export function nginxLimits(port: number, sitePort: number, hasProxyLines: boolean): string {
  const { key, rate, open, listen } = hasProxyLines
    ? { key: '$proxy_protocol_addr', rate: 10, open: 6, listen: 'proxy_protocol' }
    : { key: '$binary_remote_addr', rate: 40, open: 64, listen: '' };
  return `
    limit_req_zone ${key} zone=rate:1m rate=${rate}r/s;
    limit_conn_zone ${key} zone=open:1m;
    map $http_upgrade $upgrading { default upgrade; '' close; }
    server {
      listen 127.0.0.1:${port} backlog=4096 ${listen};
      client_header_timeout 10s; client_body_timeout 10s; send_timeout 10s;
      location / {
        limit_req zone=rate burst=${2 * rate} nodelay;
        limit_conn open ${open};
        proxy_pass http://127.0.0.1:${sitePort};
        proxy_http_version 1.1;
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection $upgrading;
        proxy_max_temp_file_size 16m;
      }
    }`;
}
