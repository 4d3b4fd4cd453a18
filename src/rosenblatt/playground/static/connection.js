// The socket. The server greets us, and then answers each request in turn.

export function connect(onGreeting, onReply, onClose) {
  const socket = new WebSocket(`ws://${location.host}/socket`);
  const waiting = [];
  let isSent = true;  // the greeting comes unasked

  function sendNext() {
    if (isSent || !waiting.length || socket.readyState !== WebSocket.OPEN) return;
    isSent = true;
    const { request } = waiting[0];
    socket.send(JSON.stringify(typeof request === "function" ? request() : request));
  }

  socket.onclose = onClose;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    isSent = false;
    if (message.frame) {
      const { request, resolve } = waiting.shift();
      onReply(message, request);
      resolve(message);
    } else onGreeting(message);
    sendNext();
  };

  return {
    /** A request may be a function, called when its turn comes, so that it builds on earlier ones. */
    ask: (request) => new Promise((resolve) => {
      waiting.push({ request, resolve });
      sendNext();
    }),
    isIdle: () => !waiting.length,
  };
}
