export interface ServeSettings {
  host: string;
  port: number;
  db: string;
}
