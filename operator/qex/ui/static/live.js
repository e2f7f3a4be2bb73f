// Tells the server which screen is open, and keeps the latest frame that it sent.

import { useEffect, useState } from "preact/hooks";

const AGAIN_AFTER = 1000;

/** @param {Address} address */
export function useLive(address) {
  const [frame, setFrame] = useState(/** @type {Maybe<Frame>} */ (null));
  const [socket, setSocket] = useState(/** @type {Maybe<WebSocket>} */ (null));
  const [lost, setLost] = useState(false);

  useEffect(() => {
    const connect = () => {
      const opened = new WebSocket(`ws://${location.host}${location.pathname}live`);
      opened.onopen = () => {
        setSocket(opened);
        setLost(false);
      };
      opened.onmessage = (event) => setFrame(JSON.parse(event.data));
      opened.onclose = () => {
        setSocket(null);
        setLost(true);
        setTimeout(connect, AGAIN_AFTER);
      };
    };
    connect();
  }, []);

  useEffect(() => {
    const tell = () => socket?.send(document.hidden ? "" : JSON.stringify(address));
    tell();
    document.addEventListener("visibilitychange", tell);
    return () => document.removeEventListener("visibilitychange", tell);
  }, [socket, address]);

  return { frame, lost };
}
